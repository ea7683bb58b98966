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
    uint product;
    int rows, columns;  // how many of them lie inside C; the rows may exceed 64
} c_chunk;

// Barrier 0 is the work-group's.
INLINE void sync_warpgroup(const uint warp) { asm volatile("bar.sync %0, 128;" ::"r"(warp / 4 + 1) : "memory"); }

// These two hide a value from the compiler. Otherwise it works out the rare paths' addresses before the main loop, in
// which no register is free for them.
INLINE uint hidden(uint value) {
    asm volatile("mov.u32 %0, %0;" : "+r"(value));
    return value;
}

INLINE uint item_in_warpgroup(void) {
    uint item;
    asm volatile("mov.u32 %0, %%tid.x;" : "=r"(item));
    return item % 128;
}

// Copies a chunk without TMA. A work-item takes one row of every other column, four columns at a time.
INLINE void copy_unaligned(const c_chunk chunk, const gemm_args args, const uint buffer, const bool is_store) {
    const int item = item_in_warpgroup(), row = item % 64, odd = item / 64;
    if (row >= chunk.rows) return;
    const uint ld = hidden(args.ldc);
    __global stored *in_c = args.c + start_of(hidden(chunk.product), args.offset_c, args.stride_c, args.list);
    in_c += (size_t)(chunk.for_tma.column + odd) * ld + (chunk.for_tma.row + row);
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
    const uint lane = item_in_warpgroup() % 32, chunk_in_line = warp % 4 * 2 + lane / 8 % 2;
    return buffer + (column + lane / 16 * 8 + lane % 8) * LINE_BYTES + (chunk_in_line ^ lane % 8) * 16;
}

INLINE vec eight(const float *acc) { return (vec)(acc[0], acc[1], acc[2], acc[3], acc[4], acc[5], acc[6], acc[7]); }

// Past the edge it is clamped, and those results are not stored.
INLINE float bias_at(const gemm_args args, const int index, const int offset, const int length) {
    return load_element(args.by.bias + min(index + offset, length - 1));
}

// A lane's eight accumulators of 16 columns are pairs of columns, in two rows that are 8 apart, and then the same 8
// columns further on.
INLINE vec bias_of_rows(const gemm_args args, const int first_row) {
    const uint item = item_in_warpgroup(), row = first_row + item / 32 * 16 + item % 32 / 4;
    return ((float2)(bias_at(args, row, 0, args.m), bias_at(args, row, 8, args.m))).s00110011;
}

INLINE vec bias_of_columns(const gemm_args args, const int first_column) {
    const int column = first_column + item_in_warpgroup() % 4 * 2;
    const float2 near = (float2)(bias_at(args, column, 0, args.n), bias_at(args, column, 1, args.n));
    const float2 far = (float2)(bias_at(args, column, 8, args.n), bias_at(args, column, 9, args.n));
    return (vec)(near, near, far, far);
}

// The rare terms get passes of their own, so that a linear layer's pass has few instructions and needs few registers.
// Each also scales the accumulators. This one adds the C that the buffer holds.
INLINE void add_old_c(float *acc, const update by, const uint buffer, const uint warp) {
    UNROLLED for (int column = 0; column < CHUNK_COLUMNS; column += 16) {
        uint old[4];
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
                     : "=r"(old[0]), "=r"(old[1]), "=r"(old[2]), "=r"(old[3])
                     : "r"(staged_address(buffer, column, warp)) : "memory");
        const vec in_c = unpacked_pairs((uint4)(old[0], old[1], old[2], old[3]));
        const vec_elements sum = {finished(unfused(by), eight(acc + column / 2), in_c, (vec)(0))};
        UNROLLED for (int i = 0; i < 8; i++) acc[column / 2 + i] = sum.at[i];
    }
}

INLINE void add_column_bias(float *acc, const gemm_args args, const float alpha, const int first_column) {
    UNROLLED for (int column = 0; column < CHUNK_COLUMNS; column += 16) {
        const vec_elements sum = {alpha * eight(acc + column / 2) + bias_of_columns(args, first_column + column)};
        UNROLLED for (int i = 0; i < 8; i++) acc[column / 2 + i] = sum.at[i];
    }
}

// The branch on `columns` also keeps the assembler from interleaving all groups' activations, which would spill.
INLINE void stage(const float *acc, const update by, const vec bias, const int columns, const uint buffer,
                  const uint warp) {
    const uint address = staged_address(buffer, 0, warp);
    UNROLLED for (int column = 0; column < CHUNK_COLUMNS; column += 16) {
        if (column >= columns) break;
        const uint4 pairs = packed_pairs(finished(by, eight(acc + column / 2), (vec)(0), bias));
        asm volatile("stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1,%2,%3,%4};"
                     :: "r"(address + column * LINE_BYTES), "r"(pairs.x), "r"(pairs.y), "r"(pairs.z), "r"(pairs.w)
                     : "memory");
    }
}

// The update that adds a given bias, and applies this activation.
INLINE update fused_with(update by, const int activation) {
    by.bias_kind = BIAS_FOR_EACH_ROW;
    by.activation = activation;
    return by;
}

// Each kind of update has a copy of the code. Otherwise every group of columns would jump over the others', and miss
// the instruction cache.
INLINE void stage_any(const float *acc, const update by, const vec bias, const int columns, const uint buffer,
                      const uint warp) {
    if (!is_fused(by)) {
        stage(acc, unfused(by), (vec)(0), CHUNK_COLUMNS, buffer, warp);
    } else if (by.activation == GELU) {
        stage(acc, fused_with(by, GELU), bias, columns, buffer, warp);
    } else if (by.activation == SILU) {
        stage(acc, fused_with(by, SILU), bias, columns, buffer, warp);
    } else {
        stage(acc, fused_with(by, by.activation == RELU ? RELU : NO_ACTIVATION), bias, columns, buffer, warp);
    }
}

INLINE void store_chunk(float *acc, const gemm_args args, const c_chunk chunk, const bool by_tma, staging *via,
                        const uint warp) {
    const bool reads_c = !is_zero(args.by.beta);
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
        if (reads_c) copy_unaligned(chunk, args, buffer, false);
        sync_warpgroup(warp);
    }

    update rest = args.by;
    rest.beta = 0;
    if (reads_c) {
        add_old_c(acc, args.by, buffer, warp);
        rest.alpha = 1;
    }
    if (rest.bias_kind == BIAS_FOR_EACH_COLUMN) {
        add_column_bias(acc, args, rest.alpha, chunk.for_tma.column);
        rest.alpha = 1;
    }
    const vec bias = rest.bias_kind == BIAS_FOR_EACH_ROW ? bias_of_rows(args, chunk.for_tma.row) : (vec)(0);
    stage_any(acc, rest, bias, chunk.columns, buffer, warp);
    fence_async_proxy();
    sync_warpgroup(warp);

    if (!by_tma) {
        copy_unaligned(chunk, args, buffer, true);
    } else if (is_elected()) {
        if (has_box) store_box(own_box, buffer + own_column * LINE_BYTES);
        commit_stores();
    }
    via->chunks++;
}

// Stores a consumer's blocks of a tile, which begin at `first_row` in it.
INLINE void store_blocks(float (*acc)[WGMMA_MOST_N / 2], const gemm_args args, const work_tile work,
                         const int first_row, const __global tensor_map *map, const bool by_tma, staging *via,
                         const uint warp) {
    const size_t start = start_of(work.product, args.offset_c, args.stride_c, args.list);
    const int columns = min(args.n - work.column, TILE_N);
    UNROLLED for (int block = 0; block < BLOCKS; block++) {
        UNROLLED for (int first = 0; first < WGMMA_MOST_N; first += CHUNK_COLUMNS) {
            const int row = work.row + first_row + block * 64, column = work.column + first;
            const c_chunk chunk = {{map, row, column, start / TMA_ALIGNMENT},
                                   work.product,
                                   args.m - row,
                                   min(columns - first, CHUNK_COLUMNS)};
            if (chunk.rows > 0 && chunk.columns > 0) {
                store_chunk(acc[block] + first / 2, args, chunk, by_tma, via, warp);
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
    if (work.partial < 0 && c_is_aligned && is_zero(args.by.beta) && !is_fused(args.by)) {
        // The usual case has a compact copy of the code, as a short call runs it once, with a cold instruction cache.
        gemm_args plain = args;
        plain.by = only_alpha(args.by);
        store_blocks(acc, plain, work, first_row, map, true, via, warp);
    } else if (work.partial < 0) {
        store_blocks(acc, args, work, first_row, map, c_is_aligned, via, warp);
    } else {
        store_partial(acc, args, work, first_row);
    }
}
