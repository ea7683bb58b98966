// blocked: for CPUs. One work-item computes a tile of C. For each k-tile it converts and packs its blocks of A and B
// into panels in local memory, which on a CPU stays in L2, and runs the micro-kernel on those. Unlike `packed` it
// writes no copy to main memory, so it suits half precision, batches, and an operand that is read only once.
//
//                            ITEM_N
//                           +--+--+--+
//                    TILE_K |  |  |  |
//                           +--+--+--+
//              TILE_K
//            +---------+    +--+--+--+
//     ITEM_M |_________|    |##|  |  |     ## the micro-kernel's tile. Accumulators are saved between k-tiles.
//            |_________|    |  |  |  |
//            +---------+    +--+--+--+

#define ITEM_M (VECTORS * VECTOR)
#define PANELS_M (TILE_M / ITEM_M)
#define PANELS_N (TILE_N / ITEM_N)
// B's columns are padded, as a power-of-two pitch would map them all to the same cache sets.
#define B_PITCH (TILE_K + 16)
#define B_ELEMENTS (B_K_MAJOR ? TILE_N * B_PITCH : TILE_N * TILE_K)

typedef struct {
    vec a[PANELS_M][TILE_K][VECTORS];
    vec acc[PANELS_N][PANELS_M][ITEM_N][VECTORS];
    // [column][depth] if B is K-major, else [panel][depth][column].
    vec b[DIV_CEIL(B_ELEMENTS, VECTOR)];
    vec line[DIV_CEIL(TILE_N, VECTOR)];
} local_memory;

INLINE vec conjugated_vec(vec v, const bool conjugate) {
#if COMPLEX
    if (conjugate) v.odd = -v.odd;
#endif
    return v;
}

// Loads `count` elements, and fills the rest of the vector with zeros.
INLINE vec load_some(const __global stored *from, const int count, const bool conjugate) {
    if (count >= VECTOR) return conjugated_vec(load_vec(from), conjugate);
    vec_elements some = {(vec)(0)};
    ROLLED for (int i = 0; i < count; i++) some.at[i] = load_element(from + i);
    return conjugated_vec(some.whole, conjugate);
}

INLINE void pack_a(__local local_memory *memory, const __global stored *from, const size_t ld, const int rows,
                   const int depths) {
    const int vectors = DIV_CEIL(rows, ITEM_M) * VECTORS;
#if A_K_MAJOR
    // Squares of VECTOR are transposed in registers. Rows past the edge are clamped to the last one.
    for (int v = 0; v < vectors; v++) {
        for (int depth = 0; depth < depths; depth += VECTOR) {
            vec square[VECTOR];
            UNROLLED for (int i = 0; i < VECTOR; i++) {
                square[i] = load_some(from + min(v * VECTOR + i, rows - 1) * ld + depth, depths - depth, CONJUGATE_A);
            }
            UNROLLED for (int d = 0; d < VECTOR; d++) {
                vec_elements transposed;
                UNROLLED for (int i = 0; i < VECTOR; i++) transposed.at[i] = element_of(square[i], d);
                memory->a[v / VECTORS][depth + d][v % VECTORS] = transposed.whole;
            }
        }
    }
#else
    // Eight columns are read at a time, which keeps several hardware prefetch streams busy.
    for (int first = 0; first < depths; first += 8) {
        for (int panel = 0; panel < vectors / VECTORS; panel++) {
            ROLLED for (int depth = first; depth < min(first + 8, depths); depth++) {
                UNROLLED for (int i = 0; i < VECTORS; i++) {
                    const int row = panel * ITEM_M + i * VECTOR;
                    memory->a[panel][depth][i] = load_some(from + depth * ld + row, rows - row, CONJUGATE_A);
                }
            }
        }
    }
#endif
}

INLINE void pack_b(__local local_memory *memory, const __global stored *from, const size_t ld, const int columns,
                   const int depths) {
    const int padded = DIV_CEIL(columns, ITEM_N) * ITEM_N;
#if B_K_MAJOR
    for (int column = 0; column < padded; column++) {
        for (int depth = 0; depth < depths; depth += VECTOR) {
            memory->b[(column * B_PITCH + depth) / VECTOR] =
                load_some(from + min(column, columns - 1) * ld + depth, depths - depth, CONJUGATE_B);
        }
    }
#else
    // Halves convert far faster as vectors, so each row of B is converted whole and then scattered to the panels.
    __local element *to = (__local element *)memory->b;
    const __local element *line = (const __local element *)memory->line;
    for (int depth = 0; depth < depths; depth++) {
        for (int column = 0; column < padded; column += VECTOR) {
            memory->line[column / VECTOR] = load_some(from + depth * ld + column, columns - column, CONJUGATE_B);
        }
        for (int first = 0; first < padded; first += ITEM_N) {
            UNROLLED for (int j = 0; j < ITEM_N; j++) to[first * TILE_K + depth * ITEM_N + j] = line[first + j];
        }
    }
#endif
}

INLINE void micro_kernel(__local local_memory *memory, const int a_panel, const int b_panel, const int depths,
                         const bool is_first) {
    const __local element *b = (const __local element *)memory->b + b_panel * ITEM_N * (B_K_MAJOR ? B_PITCH : TILE_K);
    vec acc[ITEM_N][VECTORS];
    UNROLLED for (int j = 0; j < ITEM_N; j++) {
        UNROLLED for (int i = 0; i < VECTORS; i++) {
            acc[j][i] = is_first ? (vec)(0) : memory->acc[b_panel][a_panel][j][i];
        }
    }
    _Pragma("unroll 4") for (int depth = 0; depth < depths; depth++) {
        UNROLLED for (int j = 0; j < ITEM_N; j++) {
            const element factor = b[B_K_MAJOR ? j * B_PITCH + depth : depth * ITEM_N + j];
            UNROLLED for (int i = 0; i < VECTORS; i++) {
                acc[j][i] = multiply_add(memory->a[a_panel][depth][i], factor, acc[j][i]);
            }
        }
    }
    UNROLLED for (int j = 0; j < ITEM_N; j++) {
        UNROLLED for (int i = 0; i < VECTORS; i++) memory->acc[b_panel][a_panel][j][i] = acc[j][i];
    }
}

INLINE void multiply_tile(const gemm_args args, const work_tile work, const operand op_a, const operand op_b,
                          __local local_memory *memory) {
    const int rows = min(args.m - work.row, TILE_M), columns = min(args.n - work.column, TILE_N);
    for (int k_tile = 0; k_tile < work.k_tiles; k_tile++) {
        const int depth = work.first_depth + k_tile * TILE_K, depths = min(end_depth(work) - depth, TILE_K);
        pack_a(memory, address_of(op_a, work.row, depth, A_K_MAJOR), op_a.ld, rows, depths);
        pack_b(memory, address_of(op_b, work.column, depth, B_K_MAJOR), op_b.ld, columns, depths);
        for (int j = 0; j < DIV_CEIL(columns, ITEM_N); j++) {
            for (int i = 0; i < DIV_CEIL(rows, ITEM_M); i++) micro_kernel(memory, i, j, depths, k_tile == 0);
        }
    }

    // Epilogue. On a CPU, unaligned vector stores are as fast as aligned ones.
    const epilogue to = epilogue_of(args, work);
    for (int column = 0; column < columns; column++) {
        for (int v = 0; v < DIV_CEIL(rows, VECTOR); v++) {
            const vec acc = memory->acc[column / ITEM_N][v / VECTORS][column % ITEM_N][v % VECTORS];
            if (!to.is_partial && (v + 1) * VECTOR <= to.rows) {
                update_vec(to.corner + (size_t)column * to.ld + v * VECTOR, acc, to.alpha, to.beta);
            } else {
                store_accumulators(to, v * VECTOR, column, acc);
            }
        }
    }
}
