// The epilogue of `tensor_pipeline.cl`. A warpgroup's block of C has 64 rows, and leaves in chunks of 64 columns.
//
//                   ldmatrix, if beta is not 0    +-------+-------+   TMA: each warp moves a box of 16 columns
//    accumulators  <--------------------------->  | chunk | chunk |  <----------------------------------------->  C
//                            stmatrix             +-------+-------+   or, if C is unaligned, loads and stores
//
// A chunk is staged column by column, with the 128-byte swizzle. One is filled while TMA still reads the other.

#define CHUNK_COLUMNS 64
#define BOX_COLUMNS 16
#define STAGING_BYTES (2 * BLOCK_BYTES)

// A warpgroup's two staging buffers.
typedef struct {
    uint buffers;
    uint chunks;  // how many it has staged
    __local mbarrier *c_loaded;
} staging;

typedef struct {
    box for_tma;
    __global stored *corner;
    int rows, columns;  // how many of them lie inside C; the rows may exceed 64
} c_chunk;

// Barrier 0 is the work-group's.
INLINE void sync_warpgroup(const uint warp) { asm volatile("bar.sync %0, 128;" ::"r"(warp / 4 + 1) : "memory"); }

// It is read anew each time. Otherwise the compiler works out the rare paths' addresses before the main loop, in which
// no register is free for them.
INLINE uint item_in_warpgroup(void) {
    uint item;
    asm volatile("mov.u32 %0, %%tid.x;" : "=r"(item));
    return item % 128;
}

// Copies a chunk without TMA. A work-item takes one row of every other column, four columns at a time.
INLINE void copy_unaligned(const c_chunk chunk, const uint ld, const uint buffer, const bool is_store) {
    const int item = item_in_warpgroup(), row = item % 64, odd = item / 64;
    if (row >= chunk.rows) return;
    __global stored *in_c = chunk.corner + (odd * ld + row);
    ROLLED for (int column = odd; column < chunk.columns; column += 8, in_c += 8 * ld) {
        __local stored *staged[4];
        stored values[4];
        UNROLLED for (int i = 0; i < 4; i++) {
            const uint line = buffer + (column + 2 * i) * LINE_BYTES;
            staged[i] = (__local stored *)(size_t)(line + (row * 2 ^ (odd + 2 * i) * 16));
            if (column + 2 * i < chunk.columns) values[i] = is_store ? *staged[i] : in_c[2 * i * ld];
        }
        UNROLLED for (int i = 0; i < 4; i++) {
            if (column + 2 * i < chunk.columns && is_store) in_c[2 * i * ld] = values[i];
            if (column + 2 * i < chunk.columns && !is_store) *staged[i] = values[i];
        }
    }
}

// Where this lane points `ldmatrix` and `stmatrix`, which move 16 columns of a warp's 16 rows.
INLINE uint staged_address(const uint buffer, const int column, const uint warp) {
    const uint lane = lane_id(), chunk_in_line = warp % 4 * 2 + lane / 8 % 2;
    return buffer + (column + lane / 16 * 8 + lane % 8) * LINE_BYTES + (chunk_in_line ^ lane % 8) * 16;
}

// acc = alpha * acc + beta * C, where C is what the buffer holds.
INLINE void add_staged(float *acc, const float alpha, const float beta, const uint buffer, const uint warp) {
    UNROLLED for (int column = 0; column < CHUNK_COLUMNS; column += 16) {
        uint pairs[4];
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
                     : "=r"(pairs[0]), "=r"(pairs[1]), "=r"(pairs[2]), "=r"(pairs[3])
                     : "r"(staged_address(buffer, column, warp)) : "memory");
        UNROLLED for (int i = 0; i < 4; i++) {
            float *pair = acc + column / 2 + 2 * i;
            const float2 c = two_floats(pairs[i]) * beta;
            pair[0] = pair[0] * alpha + c.x;
            pair[1] = pair[1] * alpha + c.y;
        }
    }
}

INLINE void stage_scaled(const float *acc, const float scale, const uint buffer, const uint warp) {
    UNROLLED for (int column = 0; column < CHUNK_COLUMNS; column += 16) {
        uint pairs[4];
        UNROLLED for (int i = 0; i < 4; i++) {
            const float *pair = acc + column / 2 + 2 * i;
            pairs[i] = two_halves((float2)(pair[0], pair[1]) * scale);
        }
        asm volatile("stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1,%2,%3,%4};"
                     :: "r"(staged_address(buffer, column, warp)), "r"(pairs[0]), "r"(pairs[1]), "r"(pairs[2]),
                        "r"(pairs[3]) : "memory");
    }
}

INLINE void store_chunk(float *acc, const gemm_args args, const c_chunk chunk, const bool reads_c, const bool by_tma,
                        staging *via, const uint warp) {
    const uint buffer = via->buffers + via->chunks % 2 * BLOCK_BYTES;
    const int own_column = warp % 4 * BOX_COLUMNS;
    const bool has_box = own_column < chunk.columns;
    box own_box = chunk.for_tma;
    own_box.column += own_column;

    AWAIT_STORES(1);
    if (reads_c && by_tma) {
        if (is_elected()) {
            arrive_and_expect(via->c_loaded, has_box ? BOX_COLUMNS * LINE_BYTES : 0);
            if (has_box) load_box(buffer + own_column * LINE_BYTES, own_box, via->c_loaded, cache_policy(false));
        }
        await_phase(via->c_loaded, via->chunks % 2);
    } else {
        if (reads_c) copy_unaligned(chunk, args.ldc, buffer, false);
        sync_warpgroup(warp);
    }

    if (reads_c) add_staged(acc, args.alpha, args.beta, buffer, warp);
    stage_scaled(acc, reads_c ? 1 : args.alpha, buffer, warp);
    fence_async_proxy();
    sync_warpgroup(warp);

    if (!by_tma) {
        copy_unaligned(chunk, args.ldc, buffer, true);
    } else if (is_elected()) {
        if (has_box) store_box(own_box, buffer + own_column * LINE_BYTES);
        commit_stores();
    }
    via->chunks++;
}

// Stores a consumer's blocks of a tile, which begin at `first_row` in it.
INLINE void store_blocks(float (*acc)[WGMMA_MOST_N / 2], const gemm_args args, const work_tile work,
                         const int first_row, const __global tensor_map *map, const bool reads_c, const bool by_tma,
                         staging *via, const uint warp) {
    const size_t start = start_of(work.product, args.offset_c, args.stride_c, args.list);
    const int columns = min(args.n - work.column, TILE_N);
    UNROLLED for (int block = 0; block < BLOCKS; block++) {
        UNROLLED for (int first = 0; first < WGMMA_MOST_N; first += CHUNK_COLUMNS) {
            const int row = work.row + first_row + block * 64, column = work.column + first;
            const c_chunk chunk = {{map, row, column, start / TMA_ALIGNMENT},
                                   args.c + start + (size_t)column * args.ldc + row,
                                   args.m - row,
                                   min(columns - first, CHUNK_COLUMNS)};
            if (chunk.rows > 0 && chunk.columns > 0) {
                store_chunk(acc[block] + first / 2, args, chunk, reads_c, by_tma, via, warp);
            }
        }
    }
}

// Partial sums need no staging: eight lanes fill a 32-byte sector.
INLINE void store_partial(float (*acc)[WGMMA_MOST_N / 2], const gemm_args args, const work_tile work,
                          const int first_row) {
    const uint item = item_in_warpgroup();
    const epilogue to = epilogue_of(args, work);
    __global float *own = to.partial + (item % 4 * 2 * TILE_M + first_row + item / 32 * 16 + item % 32 / 4);
    UNROLLED for (int column = 0; column < WGMMA_MOST_N; column += 8) {
        if (column >= min(to.columns, TILE_N)) continue;
        UNROLLED for (int i = 0; i < 4 * BLOCKS; i++) {
            own[(column + i % 2) * TILE_M + i / 4 * 64 + i / 2 % 2 * 8] = acc[i / 4][column / 2 + i % 4];
        }
    }
}

INLINE void store_tile(float (*acc)[WGMMA_MOST_N / 2], const gemm_args args, const work_tile work, const int first_row,
                       const __global tensor_map *map, const bool c_is_aligned, staging *via, const uint warp) {
    const bool reads_c = !is_zero(args.beta);
    if (work.partial < 0 && c_is_aligned && !reads_c) {
        // The usual case has a compact copy of the code, as a short call runs it once, with a cold instruction cache.
        store_blocks(acc, args, work, first_row, map, false, true, via, warp);
    } else if (work.partial < 0) {
        store_blocks(acc, args, work, first_row, map, reads_c, c_is_aligned, via, warp);
    } else {
        store_partial(acc, args, work, first_row);
    }
}
