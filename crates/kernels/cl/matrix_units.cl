// wmma and xmx: AMD's and Intel's matrix units, for half precision. A work-group stages tiles of A and B in local
// memory, and each warp keeps WARP_M x WARP_N accumulators, as blocks of the instruction's size.
//
//                       BLOCK_N
//                      +----+----+
//                   16 |left|    |      B
//                      +----+----+
//            16
//          +-----+     +----+----+
//  BLOCK_M |right|     |acc |    |      one warp. A lane holds 8 accumulators of each block, all in one row of C.
//          +-----+     +----+----+
//             A
//
// The instructions give each lane a column, and C is column-major. So the kernel computes C's transpose: the
// instruction's left operand is B, and the stores to C coalesce.
//
// The file before this one defines WARP_SIZE, BLOCK_M, BLOCK_N, PITCH, the fragments, and the functions on them.

#define BLOCKS_M (WARP_M / BLOCK_M)
#define BLOCKS_N (WARP_N / BLOCK_N)

// Tiles are K-major: [x][depth]. A's tile comes first.
typedef struct {
    ushort8 tiles[(TILE_M + TILE_N) * PITCH / 8];
#if IS_EMULATED
    lanes warps[GROUP / WARP_SIZE];
#endif
} local_memory;

// Global memory to registers. k indices from `k_steps` on read as zero.
INLINE void load_global(ushort8 *chunks, const __global stored *corner, const uint *offsets, const int k_steps,
                        const int extent, const bool k_major) {
    EACH_CHUNK(i, extent) {
        const place at = chunk_place(i, extent, k_major);
        const bool wanted = at.exists && (k_steps == TILE_K || at.depth < k_steps);
        chunks[i] = wanted ? *(const __global ushort8 *)(corner + offsets[i]) : (ushort8)(0);
    }
}

// Registers to local memory. An MN-major tile is transposed as it is stored.
INLINE void store_local(__local ushort *tile, const ushort8 *chunks, const int extent, const bool k_major) {
    EACH_CHUNK(i, extent) {
        const place at = chunk_place(i, extent, k_major);
        __local ushort *to = tile + at.x * PITCH + at.depth;
        const union {
            ushort8 whole;
            ushort at[8];
        } chunk = {chunks[i]};
        if (at.exists && k_major) {
            *(__local ushort8 *)to = chunk.whole;
        } else if (at.exists) {
            UNROLLED for (int x = 0; x < 8; x++) to[x * PITCH] = chunk.at[x];
        }
    }
}

// The loop stays rolled, or the addresses of all stores would be live at once and spill. The accumulators rotate,
// because a run-time index would spill them too.
INLINE void store_block(const epilogue to, const int row, const int column, float8 acc, const uint lane) {
    // Accumulator r belongs to column r or a later one. The bound is variable, or Intel's compiler would unroll the
    // loop.
    ROLLED for (int r = 0; r < min(to.columns - column, 8); r++) {
        store_accumulators(to, row + lane % BLOCK_M, column + row_of_accumulator(r, lane), acc.s0);
        acc = acc.s12345670;
    }
}

INLINE void multiply_tile(const gemm_args args, const work_tile work, const operand op_a, const operand op_b,
                          __local local_memory *memory) {
    const uint lane = (uint)get_local_id(0) % WARP_SIZE, warp = (uint)get_local_id(0) / WARP_SIZE;
    const int warp_m = warp % (TILE_M / WARP_M) * WARP_M, warp_n = warp / (TILE_M / WARP_M) * WARP_N;
    __local ushort *a_tile = (__local ushort *)memory->tiles, *b_tile = a_tile + TILE_M * PITCH;
#if IS_EMULATED
    __local lanes *others = &memory->warps[warp];
#else
    __local lanes *others = 0;
#endif

    // Prologue: load the last k-tile, the only one that needs bounds checks.
    uint a_offsets[CHUNKS(TILE_M)], b_offsets[CHUNKS(TILE_N)];
    ushort8 a_chunks[CHUNKS(TILE_M)], b_chunks[CHUNKS(TILE_N)];
    find_chunks(a_offsets, args.m - work.row, op_a.ld, TILE_M, A_K_MAJOR, 1);
    find_chunks(b_offsets, args.n - work.column, op_b.ld, TILE_N, B_K_MAJOR, 1);
    load_global(a_chunks, address_of(op_a, work.row, work.last_depth, A_K_MAJOR), a_offsets, work.last_k_steps, TILE_M,
                A_K_MAJOR);
    load_global(b_chunks, address_of(op_b, work.column, work.last_depth, B_K_MAJOR), b_offsets, work.last_k_steps,
                TILE_N, B_K_MAJOR);

    float8 acc[BLOCKS_N][BLOCKS_M];
    UNROLLED for (int j = 0; j < BLOCKS_N; j++) {
        UNROLLED for (int i = 0; i < BLOCKS_M; i++) acc[j][i] = (float8)(0);
    }

    ROLLED for (int depth = work.first_depth; depth <= work.last_depth; depth += TILE_K) {
        barrier(CLK_LOCAL_MEM_FENCE);
        store_local(a_tile, a_chunks, TILE_M, A_K_MAJOR);
        store_local(b_tile, b_chunks, TILE_N, B_K_MAJOR);
        barrier(CLK_LOCAL_MEM_FENCE);

        // Issue the next k-tile's global loads. The multiplications below hide their latency.
        if (depth < work.last_depth) {
            load_global(a_chunks, address_of(op_a, work.row, depth, A_K_MAJOR), a_offsets, TILE_K, TILE_M, A_K_MAJOR);
            load_global(b_chunks, address_of(op_b, work.column, depth, B_K_MAJOR), b_offsets, TILE_K, TILE_N,
                        B_K_MAJOR);
        }
        ROLLED for (int d = 0; d < TILE_K; d += 16) {
            right_fragment a[BLOCKS_M];
            UNROLLED for (int i = 0; i < BLOCKS_M; i++) {
                a[i] = read_right(a_tile + (warp_m + i * BLOCK_M) * PITCH + d, lane);
            }
            UNROLLED for (int j = 0; j < BLOCKS_N; j++) {
                const left_fragment b = read_left(b_tile + (warp_n + j * BLOCK_N) * PITCH + d, lane);
                UNROLLED for (int i = 0; i < BLOCKS_M; i++) {
                    acc[j][i] = multiply_block(b, a[i], acc[j][i], lane, others);
                }
            }
        }
    }

    const epilogue to = epilogue_of(args, work);
    UNROLLED for (int j = 0; j < BLOCKS_N; j++) {
        UNROLLED for (int i = 0; i < BLOCKS_M; i++) {
            store_block(to, warp_m + i * BLOCK_M, warp_n + j * BLOCK_N, acc[j][i], lane);
        }
    }
}
