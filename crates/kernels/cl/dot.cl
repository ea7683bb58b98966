// dot: for CPUs, where A and B are both K-major and B has few columns, as in a network's linear layers. Nothing is
// packed or transposed. The vectors lie along k, so each accumulator is a dot product, whose elements are added up once
// for each k-tile. One work-item computes a tile of C.
//
//                      TILE_K                               ITEM_N
//          +--------+--------+--------+--                  +-+-+-+
//          | vector | vector | vector |           vector   | | | |     B's k-tile stays in L2, and is read for each
//   ITEM_M +--------+--------+--------+--    x             +-+-+-+     panel of A. That is read from memory once, and
//          | vector | vector | vector |           vector   | | | |     from L1 for the further columns.
//          +--------+--------+--------+--                  +-+-+-+
//                        A                                    B

// The k steps in one iteration. With a whole block of weights, its loads and its scale are shared.
#define STEP (A_BLOCK > VECTOR ? A_BLOCK : VECTOR)
#define PIECES (STEP / VECTOR)
#define GROUPS DIV_CEIL(ITEM_M * ITEM_N, VECTOR)
// Where several panels of B follow, a k-tile is cut to this, so that the panel of A stays in L1.
#define REUSED_K (TILE_K < REUSED_VECTORS * VECTOR ? TILE_K : REUSED_VECTORS * VECTOR)
// Whether A must be converted to the accumulator's type.
#define DECODES (A_BLOCK > 1 || A_BITS == 16)
// For up to so many panels of B, that is done in registers each time, where it overlaps with reading A. For more it is
// done once, into local memory.
#define FEW_PANELS (A_BLOCK > 1 ? 1 : 6)

// The tile's sums as [column][row], with room for a last panel that reaches past the tile.
typedef struct {
    vec_elements sums[MOST_TILE_N + ITEM_N][MOST_TILE_M / VECTOR];
    // A panel of A, as [k][row].
    vec decoded[DECODES ? REUSED_K / VECTOR : 1][ITEM_M];
} local_memory;

// Element i of the result is the sum of vectors[i]'s elements.
INLINE vec horizontal_sums(vec vectors[VECTOR]) {
    UNROLLED for (int count = VECTOR / 2; count > 0; count /= 2) {
        UNROLLED for (int i = 0; i < VECTOR / 2; i++) {
            if (i >= count) continue;
            const vec one = vectors[2 * i], other = vectors[2 * i + 1];
            vectors[i] = (vec)(one.even, other.even) + (vec)(one.odd, other.odd);
        }
    }
    return vectors[0];
}

// ITEM_M rows of A. The next panel lies `ahead` units on, and is prefetched, as a k-tile of a row is too short for the
// hardware's prefetcher to hide the latency.
typedef struct {
    const __global stored_a *rows[ITEM_M];
    int ahead;
} panel;

// One vector of the STEP at `depth`, which has `k_steps`.
INLINE vec load_piece(const panel *a, const int row, const int depth, const int piece, const int k_steps) {
    if (piece == 0) prefetch_line(a->rows[row] + a_units(depth) + a->ahead);
    return load_some_of_a(a->rows[row] + a_units(depth), piece * VECTOR, k_steps);
}

INLINE void decode(__local local_memory *memory, const panel *a, const int depths) {
    ROLLED for (int depth = 0; depth < depths; depth += STEP) {
        UNROLLED for (int i = 0; i < ITEM_M; i++) {
            // All loads come before the stores, so that the compiler shares them.
            vec pieces[PIECES];
            UNROLLED for (int piece = 0; piece < PIECES; piece++) {
                pieces[piece] = load_piece(a, i, depth, piece, depths - depth);
            }
            UNROLLED for (int piece = 0; piece < PIECES; piece++) {
                memory->decoded[depth / VECTOR + piece][i] = pieces[piece];
            }
        }
    }
}

// Adds one STEP, or the last `k_steps` if those are fewer. `columns` is a constant.
INLINE void add_step(vec *acc, const panel *a, const __global stored **b, const int columns, const int depth,
                     const int k_steps) {
    vec from_b[ITEM_N][PIECES];
    UNROLLED for (int j = 0; j < ITEM_N; j++) {
        UNROLLED for (int piece = 0; piece < PIECES; piece++) {
            if (j < columns) from_b[j][piece] = load_some_of_b(b[j] + depth + piece * VECTOR, k_steps);
        }
    }
    UNROLLED for (int i = 0; i < ITEM_M; i++) {
        UNROLLED for (int piece = 0; piece < PIECES; piece++) {
            const vec from_a = load_piece(a, i, depth, piece, k_steps);
            UNROLLED for (int j = 0; j < ITEM_N; j++) {
                if (j < columns) acc[j * ITEM_M + i] += from_a * from_b[j][piece];
            }
        }
    }
}

INLINE void add_decoded(vec *acc, const __local vec from_a[ITEM_M], const __global stored **b, const int depth,
                        const int k_steps) {
    UNROLLED for (int j = 0; j < ITEM_N; j++) {
        const vec from_b = load_some_of_b(b[j] + depth, k_steps);
        UNROLLED for (int i = 0; i < ITEM_M; i++) acc[j * ITEM_M + i] += from_a[i] * from_b;
    }
}

// Adds `depths` k steps of a panel of A times `columns` of B to the sums from `row` and `column` on.
INLINE void micro_kernel(__local local_memory *memory, const int row, const int column, const panel *a,
                         const bool is_decoded, const __global stored **b, const int columns, const int depths) {
    vec acc[GROUPS * VECTOR];
    UNROLLED for (int i = 0; i < GROUPS * VECTOR; i++) acc[i] = (vec)(0);
    int depth = 0;
    if (is_decoded) {
        ROLLED for (; depth + VECTOR <= depths; depth += VECTOR) {
            add_decoded(acc, memory->decoded[depth / VECTOR], b, depth, VECTOR);
        }
        if (A_BLOCK == 1 && depth < depths) add_decoded(acc, memory->decoded[depth / VECTOR], b, depth, depths - depth);
    } else {
        ROLLED for (; depth + STEP <= depths; depth += STEP) add_step(acc, a, b, columns, depth, STEP);
        if (A_BLOCK == 1 && depth < depths) add_step(acc, a, b, columns, depth, depths - depth);
    }

    vec_elements totals[GROUPS];
    UNROLLED for (int group = 0; group < GROUPS; group++) totals[group].whole = horizontal_sums(acc + group * VECTOR);
    UNROLLED for (int j = 0; j < ITEM_N; j++) {
        __local element *sums = (__local element *)memory->sums[column + j] + row;
        UNROLLED for (int i = 0; i < ITEM_M; i++) {
            if (j < columns) sums[i] += totals[(j * ITEM_M + i) / VECTOR].at[(j * ITEM_M + i) % VECTOR];
        }
    }
}

INLINE void multiply_tile(const gemm_args args, const work_tile work, const operand op_a, const operand op_b,
                          __local local_memory *memory) {
    const int rows = min(args.m - work.row, TILE_M), columns = min(args.n - work.column, TILE_N);
    for (int column = 0; column < columns + ITEM_N; column++) {
        for (int v = 0; v < TILE_M / VECTOR; v++) memory->sums[column][v].whole = (vec)(0);
    }

    const bool is_decoded = DECODES && columns > FEW_PANELS * ITEM_N;
    const int tile_k = columns > ITEM_N ? REUSED_K : TILE_K;
    // Rows and columns past the edge are clamped to the last valid one.
    for (int depth = work.first_depth; depth < end_depth(work); depth += tile_k) {
        const int depths = min(end_depth(work) - depth, tile_k);
        for (int row = 0; row < rows; row += ITEM_M) {
            panel a = {.ahead = ITEM_M * op_a.ld};
            UNROLLED for (int i = 0; i < ITEM_M; i++) {
                a.rows[i] = address_in_a(op_a, work.row + min(row + i, rows - 1), depth);
            }
            if (is_decoded) decode(memory, &a, depths);
            for (int column = 0; column < columns; column += ITEM_N) {
                const __global stored *b[ITEM_N];
                UNROLLED for (int j = 0; j < ITEM_N; j++) {
                    b[j] = address_of(op_b, work.column + min(column + j, columns - 1), depth, true);
                }
                if (ITEM_N > 1 && column + 1 == columns && !is_decoded) {
                    micro_kernel(memory, row, column, &a, false, b, 1, depths);
                } else {
                    micro_kernel(memory, row, column, &a, is_decoded, b, ITEM_N, depths);
                }
            }
        }
    }

    const epilogue to = epilogue_of(args, work);
    for (int column = 0; column < columns; column++) {
        for (int v = 0; v < DIV_CEIL(rows, VECTOR); v++) {
            store_accumulators(to, v * VECTOR, column, memory->sums[column][v].whole);
        }
    }
}
