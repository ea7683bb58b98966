// wmma and xmx: AMD's and Intel's matrix units, for half precision. A work-group stages tiles of A and B in local
// memory, and each wave keeps WAVE_M x WAVE_N sums, as blocks of the instruction's size.
//
//                       BLOCK_N
//                      +----+----+
//                   16 |left|    |      B
//                      +----+----+
//            16
//          +-----+     +----+----+
//  BLOCK_M |right|     |sums|    |      one wave. A lane holds 8 sums of each block, all in one row of C.
//          +-----+     +----+----+
//             A
//
// The instructions give each lane a column, and C is stored by columns. So we compute the transpose: the instruction's
// left factor is our B, and neighbouring lanes store neighbouring elements.
//
// The file before this one defines WAVE, BLOCK_M, BLOCK_N, PITCH, the fragments, and the functions on them.

#define BLOCKS_M (WAVE_M / BLOCK_M)
#define BLOCKS_N (WAVE_N / BLOCK_N)

// Tiles lie as [x][depth]. A's lines come first.
typedef struct {
    ushort8 tiles[(TILE_M + TILE_N) * PITCH / 8];
#if IS_TWIN
    lanes waves[GROUP / WAVE];
#endif
} local_memory;

// Global memory to registers. Terms from `terms` on read as zero.
INLINE void fetch(ushort8 *chunks, const __global stored *corner, const uint *offsets, const int terms,
                  const int extent, const bool along_k) {
    EACH_CHUNK(i, extent) {
        const place at = chunk_place(i, extent, along_k);
        const bool wanted = at.exists && (terms == TILE_K || at.depth < terms);
        chunks[i] = wanted ? *(const __global ushort8 *)(corner + offsets[i]) : (ushort8)(0);
    }
}

// Registers to local memory. A tile that is stored along x is transposed on its way in.
INLINE void stash(__local ushort *tile, const ushort8 *chunks, const int extent, const bool along_k) {
    EACH_CHUNK(i, extent) {
        const place at = chunk_place(i, extent, along_k);
        __local ushort *to = tile + at.x * PITCH + at.depth;
        const union {
            ushort8 whole;
            ushort at[8];
        } chunk = {chunks[i]};
        if (at.exists && along_k) {
            *(__local ushort8 *)to = chunk.whole;
        } else if (at.exists) {
            UNROLLED for (int x = 0; x < 8; x++) to[x * PITCH] = chunk.at[x];
        }
    }
}

// Unrolled, the addresses of all stores would be kept at once, and spill. The sums move up in turn, because an index
// would send them to memory.
INLINE void write_block(const destination to, const int row, const int column, float8 sums, const uint lane) {
    // Sum r lies r columns on, or more. Intel's compiler would unroll a loop with a constant bound.
    ROLLED for (int r = 0; r < min(to.columns - column, 8); r++) {
        write_sums(to, row + lane % BLOCK_M, column + row_of_sum(r, lane), sums.s0);
        sums = sums.s12345670;
    }
}

INLINE void multiply_tile(const call all, const work mine, const operand left, const operand right,
                          __local local_memory *memory) {
    const uint lane = (uint)get_local_id(0) % WAVE, wave = (uint)get_local_id(0) / WAVE;
    const int wave_m = wave % (TILE_M / WAVE_M) * WAVE_M, wave_n = wave / (TILE_M / WAVE_M) * WAVE_N;
    __local ushort *a_tile = (__local ushort *)memory->tiles, *b_tile = a_tile + TILE_M * PITCH;
#if IS_TWIN
    __local lanes *others = &memory->waves[wave];
#else
    __local lanes *others = 0;
#endif

    // The guarded last step comes first.
    uint a_offsets[CHUNKS(TILE_M)], b_offsets[CHUNKS(TILE_N)];
    ushort8 a_chunks[CHUNKS(TILE_M)], b_chunks[CHUNKS(TILE_N)];
    find_chunks(a_offsets, all.m - mine.row, left.ld, TILE_M, A_ALONG_K);
    find_chunks(b_offsets, all.n - mine.column, right.ld, TILE_N, B_ALONG_K);
    fetch(a_chunks, address_of(left, mine.row, mine.last_depth, A_ALONG_K), a_offsets, mine.last_terms, TILE_M,
          A_ALONG_K);
    fetch(b_chunks, address_of(right, mine.column, mine.last_depth, B_ALONG_K), b_offsets, mine.last_terms, TILE_N,
          B_ALONG_K);

    float8 sums[BLOCKS_N][BLOCKS_M];
    UNROLLED for (int j = 0; j < BLOCKS_N; j++) {
        UNROLLED for (int i = 0; i < BLOCKS_M; i++) sums[j][i] = (float8)(0);
    }

    ROLLED for (int depth = mine.first_depth; depth <= mine.last_depth; depth += TILE_K) {
        barrier(CLK_LOCAL_MEM_FENCE);
        stash(a_tile, a_chunks, TILE_M, A_ALONG_K);
        stash(b_tile, b_chunks, TILE_N, B_ALONG_K);
        barrier(CLK_LOCAL_MEM_FENCE);

        // The next tiles travel while these are multiplied.
        if (depth < mine.last_depth) {
            fetch(a_chunks, address_of(left, mine.row, depth, A_ALONG_K), a_offsets, TILE_K, TILE_M, A_ALONG_K);
            fetch(b_chunks, address_of(right, mine.column, depth, B_ALONG_K), b_offsets, TILE_K, TILE_N, B_ALONG_K);
        }
        ROLLED for (int d = 0; d < TILE_K; d += 16) {
            right_fragment a[BLOCKS_M];
            UNROLLED for (int i = 0; i < BLOCKS_M; i++) {
                a[i] = read_right(a_tile + (wave_m + i * BLOCK_M) * PITCH + d, lane);
            }
            UNROLLED for (int j = 0; j < BLOCKS_N; j++) {
                const left_fragment b = read_left(b_tile + (wave_n + j * BLOCK_N) * PITCH + d, lane);
                UNROLLED for (int i = 0; i < BLOCKS_M; i++) {
                    sums[j][i] = multiply_block(b, a[i], sums[j][i], lane, others);
                }
            }
        }
    }

    const destination to = destination_of(all, mine);
    UNROLLED for (int j = 0; j < BLOCKS_N; j++) {
        UNROLLED for (int i = 0; i < BLOCKS_M; i++) {
            write_block(to, wave_m + i * BLOCK_M, wave_n + j * BLOCK_N, sums[j][i], lane);
        }
    }
}
