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
// B's columns are padded, as a power-of-two pitch would map them all to the same cache sets.
#define B_PITCH (TILE_K + 16)

// TILE_M and TILE_N are run-time arguments, so the buffers are carved out of one array.
typedef struct {
    vec all[LOCAL_VECTORS];
} local_memory;

typedef struct {
    __local vec *a;     // [panel][TILE_K][VECTORS]
    __local vec *acc;   // [panel of B][panel of A][ITEM_N][VECTORS]
    __local vec *b;     // [column][B_PITCH] if B is K-major, else [panel][TILE_K][ITEM_N], in elements
    __local vec *line;  // one row of B
} buffers;

INLINE buffers buffers_in(__local local_memory *memory, const int panels_m, const int panels_n) {
    buffers parts;
    parts.a = memory->all;
    parts.acc = parts.a + panels_m * TILE_K * VECTORS;
    parts.b = parts.acc + panels_n * panels_m * ITEM_N * VECTORS;
    parts.line = parts.b + panels_n * ITEM_N * (B_PITCH / VECTOR);
    return parts;
}

// Loads `count` elements, and fills the rest of the vector with zeros.
INLINE vec load_some(const __global stored *from, const int count, const bool conjugate) {
    if (count >= VECTOR) return conjugated_vec(load_vec(from), conjugate);
    vec_elements some = {(vec)(0)};
    ROLLED for (int i = 0; i < count; i++) some.at[i] = load_element(from + i);
    return conjugated_vec(some.whole, conjugate);
}

INLINE void pack_a(__local vec *restrict to, const __global stored *from, const size_t ld, const int rows,
                   const int depths) {
    const int vectors = DIV_CEIL(rows, ITEM_M) * VECTORS;
#if A_K_MAJOR
    // Squares of VECTOR are transposed in registers. Rows past the edge are clamped to the last one.
    for (int v = 0; v < vectors; v++) {
        __local vec *packed = to + v / VECTORS * TILE_K * VECTORS + v % VECTORS;
        const int whole = depths / VECTOR * VECTOR;
        ROLLED for (int depth = 0; depth < whole; depth += VECTOR) {
            vec square[VECTOR];
            UNROLLED for (int i = 0; i < VECTOR; i++) {
                square[i] = conjugated_vec(load_vec(from + min(v * VECTOR + i, rows - 1) * ld + depth), CONJUGATE_A);
            }
            transpose_square(square);
            UNROLLED for (int d = 0; d < VECTOR; d++) packed[(depth + d) * VECTORS] = square[d];
        }
        ROLLED for (int depth = whole; depth < depths; depth++) {
            ROLLED for (int i = 0; i < VECTOR; i++) {
                const element x = load_element(from + min(v * VECTOR + i, rows - 1) * ld + depth);
                ((__local element *)(packed + depth * VECTORS))[i] = conjugated(x, CONJUGATE_A);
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
                    to[(panel * TILE_K + depth) * VECTORS + i] =
                        load_some(from + depth * ld + row, rows - row, CONJUGATE_A);
                }
            }
        }
    }
#endif
}

INLINE void pack_b(__local vec *packed, __local vec *line, const __global stored *from, const size_t ld,
                   const int columns, const int depths) {
    const int padded = DIV_CEIL(columns, ITEM_N) * ITEM_N;
#if B_K_MAJOR
    for (int column = 0; column < padded; column++) {
        for (int depth = 0; depth < depths; depth += VECTOR) {
            packed[(column * B_PITCH + depth) / VECTOR] =
                load_some(from + min(column, columns - 1) * ld + depth, depths - depth, CONJUGATE_B);
        }
    }
#else
    // Halves convert far faster as vectors, so each row of B is converted whole and then scattered to the panels.
    __local element *to = (__local element *)packed;
    const __local element *row = (const __local element *)line;
    for (int depth = 0; depth < depths; depth++) {
        for (int column = 0; column < padded; column += VECTOR) {
            line[column / VECTOR] = load_some(from + depth * ld + column, columns - column, CONJUGATE_B);
        }
        ROLLED for (int first = 0; first < padded; first += ITEM_N) {
            // All loads come before the stores, so that the compiler can use vectors without knowing about overlap.
            element piece[ITEM_N];
            UNROLLED for (int j = 0; j < ITEM_N; j++) piece[j] = row[first + j];
            UNROLLED for (int j = 0; j < ITEM_N; j++) to[first * TILE_K + depth * ITEM_N + j] = piece[j];
        }
    }
#endif
}

// Adds one k-tile of a panel of A times a panel of B to the accumulators in `saved`.
INLINE void micro_kernel(const __local vec *a, const __local element *b, __local vec *saved, const int depths,
                         const bool is_first) {
    vec acc[ITEM_N][VECTORS];
    UNROLLED for (int j = 0; j < ITEM_N; j++) {
        UNROLLED for (int i = 0; i < VECTORS; i++) {
            acc[j][i] = is_first ? (vec)(0) : saved[j * VECTORS + i];
        }
    }
    _Pragma("unroll 4") for (int depth = 0; depth < depths; depth++) {
        UNROLLED for (int j = 0; j < ITEM_N; j++) {
            const element factor = b[B_K_MAJOR ? j * B_PITCH + depth : depth * ITEM_N + j];
            UNROLLED for (int i = 0; i < VECTORS; i++) {
                acc[j][i] = multiply_add(a[depth * VECTORS + i], factor, acc[j][i]);
            }
        }
    }
    UNROLLED for (int j = 0; j < ITEM_N; j++) {
        UNROLLED for (int i = 0; i < VECTORS; i++) saved[j * VECTORS + i] = acc[j][i];
    }
}

INLINE void multiply_tile(const gemm_args args, const work_tile work, const operand op_a, const operand op_b,
                          __local local_memory *memory) {
    const int rows = min(args.m - work.row, TILE_M), columns = min(args.n - work.column, TILE_N);
    const int panels_m = DIV_CEIL(rows, ITEM_M), panels_n = DIV_CEIL(columns, ITEM_N);
    const buffers parts = buffers_in(memory, panels_m, panels_n);
    for (int k_tile = 0; k_tile < work.k_tiles; k_tile++) {
        const int depth = work.first_depth + k_tile * TILE_K, depths = min(end_depth(work) - depth, TILE_K);
        pack_a(parts.a, address_of(op_a, work.row, depth, A_K_MAJOR), op_a.ld, rows, depths);
        pack_b(parts.b, parts.line, address_of(op_b, work.column, depth, B_K_MAJOR), op_b.ld, columns, depths);
        for (int j = 0; j < panels_n; j++) {
            const __local element *b = (const __local element *)parts.b + j * ITEM_N * (B_K_MAJOR ? B_PITCH : TILE_K);
            for (int i = 0; i < panels_m; i++) {
                __local vec *saved = parts.acc + (j * panels_m + i) * ITEM_N * VECTORS;
                micro_kernel(parts.a + i * TILE_K * VECTORS, b, saved, depths, k_tile == 0);
            }
        }
    }

    // Epilogue. On a CPU, unaligned vector stores are as fast as aligned ones.
    const epilogue to = epilogue_of(args, work);
    for (int column = 0; column < columns; column++) {
        const __local vec *saved = parts.acc + (column / ITEM_N * panels_m * ITEM_N + column % ITEM_N) * VECTORS;
        for (int v = 0; v < DIV_CEIL(rows, VECTOR); v++) {
            const vec acc = saved[v / VECTORS * ITEM_N * VECTORS + v % VECTORS];
            if (!to.is_partial && (v + 1) * VECTOR <= to.rows) {
                update_vec(to.corner + (size_t)column * to.ld + v * VECTOR, acc, to.alpha, to.beta);
            } else {
                store_accumulators(to, v * VECTOR, column, acc);
            }
        }
    }
}
