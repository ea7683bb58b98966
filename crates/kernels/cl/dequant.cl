// dequant: for quantized weights and a few columns. Blocks are aligned only to 2 bytes, and loading them in such pieces
// is slow. So a work-group copies its rows' bytes to local memory as they are, 16 at a time, and each work-item decodes
// a span of two blocks from there, which is a whole number of words.
//
//                    SPAN
//                 +--------+--------+--------+--------+       +--+
//                 | lane 0 | lane 1 | lane 2 | lane 3 |       |  |      a k-tile has LANES_K spans
//        LANES_M  |        |        |        |        |   x   |B |
//                 +--------+--------+--------+--------+       |  |      an item's ITEM_M rows are LANES_M apart
//                 |        |        |        |        |       +--+
//                 +--------+--------+--------+--------+      TILE_N
//
// The next k-tile waits in registers meanwhile. The lanes' accumulators are added up through local memory at the end.

#define SPAN (2 * A_BLOCK)
#define SPAN_WORDS (A_BLOCK_UNITS / 2)
#define ROW_CHUNKS (LANES_K * SPAN_WORDS / 4)
// With an odd number of chunks in a line, eight rows of four spans begin in 32 different banks.
#define A_PITCH (ROW_CHUNKS | 1)
// The work-items that copy one row, and the chunks of each.
#define COPIERS (GROUP / TILE_M)
#define A_CHUNKS DIV_CEIL(ROW_CHUNKS, COPIERS)
#define B_ROWS DIV_CEIL(TILE_K, GROUP)

typedef union {
    struct {
        uint4 a[TILE_M * A_PITCH];
        float4 b[LANES_K][SPAN * TILE_N / 4 + 1];
    } tiles;
    float partials[LANES_K][TILE_N * TILE_M];
} local_memory;

// Whether a work-item has an i-th share of `count` things, which `items` take in turns.
INLINE bool has_share(const int i, const uint count, const uint items) {
    return (i + 1) * items <= count || i * items + (uint)get_local_id(0) % items < count;
}

// `row` is the start of the k-tile in this work-item's row.
INLINE void load_from_a(uint4 *chunks, const __global uchar *row) {
    const __global uint4 *from = (const __global uint4 *)row + (uint)get_local_id(0) % COPIERS;
    UNROLLED for (int i = 0; i < A_CHUNKS; i++) {
        if (has_share(i, ROW_CHUNKS, COPIERS)) chunks[i] = from[i * COPIERS];
    }
}

INLINE void store_a(__local local_memory *memory, const uint4 *chunks) {
    const uint item = get_local_id(0);
    __local uint4 *to = &memory->tiles.a[item / COPIERS * A_PITCH + item % COPIERS];
    UNROLLED for (int i = 0; i < A_CHUNKS; i++) {
        if (has_share(i, ROW_CHUNKS, COPIERS)) to[i * COPIERS] = chunks[i];
    }
}

// For unaligned rows and a partial k-tile: copies two bytes at a time, with 2 LANES_K work-items on each row.
INLINE void copy_pairs(__local local_memory *memory, const __global uchar *corner, const int ld, const int rows,
                       const int k_steps) {
    const uint item = get_local_id(0), first = item % (2 * LANES_K);
    ROLLED for (int row = item / (2 * LANES_K); row < TILE_M; row += LANES_M / 2) {
        const __global ushort *from = (const __global ushort *)(corner + (size_t)min(row, rows - 1) * ld) + first;
        ushort pairs[SPAN_WORDS];
        UNROLLED for (int i = 0; i < SPAN_WORDS; i++) {
            pairs[i] = first + i * 2 * LANES_K < a_units(k_steps) / 2 ? from[i * 2 * LANES_K] : 0;
        }
        __local ushort *to = (__local ushort *)&memory->tiles.a[row * A_PITCH] + first;
        UNROLLED for (int i = 0; i < SPAN_WORDS; i++) to[i * 2 * LANES_K] = pairs[i];
    }
}

// A work-item moves whole rows of B's k-tile. Columns past the edge are clamped to the last valid one.
INLINE void load_from_b(float rows[B_ROWS][TILE_N], const operand b, const int column, const int columns,
                        const int depth, const int k_steps) {
    const int item = get_local_id(0);
    UNROLLED for (int j = 0; j < TILE_N; j++) {
        const __global float *from = address_of(b, column + min(j, columns - 1), depth + item, B_K_MAJOR);
        UNROLLED for (int i = 0; i < B_ROWS; i++) {
            const bool wanted = has_share(i, TILE_K, GROUP) && (k_steps == TILE_K || i * GROUP + item < k_steps);
            rows[i][j] = wanted ? from[element_offset(0, i * GROUP, b.ld, B_K_MAJOR)] : 0;
        }
    }
}

INLINE void store_b(__local local_memory *memory, const float rows[B_ROWS][TILE_N]) {
    UNROLLED for (int i = 0; i < B_ROWS; i++) {
        if (!has_share(i, TILE_K, GROUP)) continue;
        const uint item = get_local_id(0), span = i * GROUP / SPAN + item / SPAN, step = i * GROUP % SPAN + item % SPAN;
        __local float *to = (__local float *)memory->tiles.b[span] + step * TILE_N;
#if TILE_N < 4
        UNROLLED for (int j = 0; j < TILE_N; j++) to[j] = rows[i][j];
#else
        UNROLLED for (int j = 0; j < TILE_N; j += 4) {
            *(__local float4 *)(to + j) = (float4)(rows[i][j], rows[i][j + 1], rows[i][j + 2], rows[i][j + 3]);
        }
#endif
    }
}

INLINE uint pair_at(const __local uint *words, const uint byte) { return words[byte / 4] >> byte % 4 * 8; }

// Two elements of one of a span's blocks. All but `words` are constants, so the compiler reads each word once.
INLINE weights2 weights_at(const __local uint *words, const uint block, const uint first) {
    bits2 bits;
    UNROLLED for (int i = 0; i < HEADER_PAIRS; i++) bits.header[i] = pair_at(words, block * A_BLOCK_UNITS + 2 * i);
    bits.codes = pair_at(words, block * A_BLOCK_UNITS + code_byte(first));
    const weights2 weights = A_TYPE(2, bits, first);
    return weights;
}

INLINE float float_at(const __local float4 *vectors, const uint index) {
    const union { float4 whole; float at[4]; } vector = {vectors[index / 4]};
    return vector.at[index % 4];
}

// A block's products are summed before they are scaled, which saves a multiplication for each weight. They run in
// serpentine order, as in `tiled`.
INLINE void add_block(float acc[ITEM_M][TILE_N], const __local uint *a, const __local float4 *b, const uint block) {
    const int row_words = LANES_M * A_PITCH * 4;
    float sums[ITEM_M][TILE_N];
    UNROLLED for (int depth = 0; depth < A_BLOCK; depth++) {
        float multiples[ITEM_M];
        UNROLLED for (int i = 0; i < ITEM_M; i++) {
            const float2 pair = weights_at(a + i * row_words, block, depth / 2 * 2).multiples;
            multiples[i] = depth % 2 ? pair.y : pair.x;
        }
        UNROLLED for (int j = 0; j < TILE_N; j++) {
            const float activation = float_at(b, (block * A_BLOCK + depth) * TILE_N + j);
            UNROLLED for (int step = 0; step < ITEM_M; step++) {
                const int i = j % 2 ? ITEM_M - 1 - step : step;
                sums[i][j] = depth == 0 ? multiples[i] * activation : add_product(multiples[i], activation, sums[i][j]);
            }
        }
    }
    UNROLLED for (int i = 0; i < ITEM_M; i++) {
        const float scale = weights_at(a + i * row_words, block, 0).scale;
        UNROLLED for (int j = 0; j < TILE_N; j++) acc[i][j] = add_product(scale, sums[i][j], acc[i][j]);
    }
}

INLINE void multiply_tile(const gemm_args args, const work_tile work, const operand op_a, const operand op_b,
                          __local local_memory *memory) {
    const uint item = get_local_id(0), lane_k = item / 8 % LANES_K, lane_m = item / (8 * LANES_K) * 8 + item % 8;
    const int rows = args.m - work.row, columns = args.n - work.column;
    const bool is_aligned = ((uint)(size_t)address_in_a(op_a, 0, 0) | op_a.ld) % 16 == 0;

    const int copied_row = work.row + min((int)(item / COPIERS), rows - 1);
    float acc[ITEM_M][TILE_N];
    UNROLLED for (int i = 0; i < ITEM_M; i++) {
        UNROLLED for (int j = 0; j < TILE_N; j++) acc[i][j] = 0;
    }

    // The last k-tile comes first, as the only one that needs bounds checks.
    int depth = work.last_depth, next_depth = work.first_depth, k_steps = min(work.last_k_steps, TILE_K);
    uint4 a_chunks[A_CHUNKS];
    float b_rows[B_ROWS][TILE_N];
    if (is_aligned && k_steps == TILE_K) load_from_a(a_chunks, address_in_a(op_a, copied_row, depth));
    load_from_b(b_rows, op_b, work.column, columns, depth, k_steps);

    ROLLED for (int k_tiles_left = work.k_tiles; k_tiles_left > 0; k_tiles_left--) {
        if (is_aligned && k_steps == TILE_K) {
            store_a(memory, a_chunks);
        } else {
            copy_pairs(memory, address_in_a(op_a, work.row, depth), op_a.ld, rows, k_steps);
        }
        store_b(memory, b_rows);
        if (k_tiles_left > 1) {
            if (is_aligned) load_from_a(a_chunks, address_in_a(op_a, copied_row, next_depth));
            load_from_b(b_rows, op_b, work.column, columns, next_depth, TILE_K);
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        // A partial k-tile is padded with zeros, in A's scales and in B.
        const __local uint *words = (const __local uint *)&memory->tiles.a[lane_m * A_PITCH] + lane_k * SPAN_WORDS;
        UNROLLED for (int block = 0; block < 2; block++) add_block(acc, words, memory->tiles.b[lane_k], block);
        barrier(CLK_LOCAL_MEM_FENCE);
        depth = next_depth;
        next_depth += TILE_K;
        k_steps = TILE_K;
    }

    UNROLLED for (int i = 0; i < ITEM_M; i++) {
        UNROLLED for (int j = 0; j < TILE_N; j++) memory->partials[lane_k][j * TILE_M + i * LANES_M + lane_m] = acc[i][j];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    const epilogue to = epilogue_of(args, work);
    ROLLED for (uint output = item; output < TILE_N * TILE_M; output += GROUP) {
        float sum = memory->partials[0][output];
        UNROLLED for (int lane = 1; lane < LANES_K; lane++) sum += memory->partials[lane][output];
        store_accumulators(to, output % TILE_M, output / TILE_M, sum);
    }
}
