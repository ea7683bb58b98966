// blocked: for CPUs. One work-item owns a tile of C. For each step along k it converts its blocks of A and B into
// panels in local memory, which on a CPU is the second-level cache, and multiplies those. Unlike `packed` it writes no
// copy to main memory, so it suits halves, batches, and an operand that is read only once.
//
//                            ITEM_N
//                           +--+--+--+
//                    TILE_K |  |  |  |
//                           +--+--+--+
//              TILE_K
//            +---------+    +--+--+--+
//     ITEM_M |_________|    |##|  |  |     ## the register tile. Between steps, sums rest in local memory.
//            |_________|    |  |  |  |
//            +---------+    +--+--+--+

#define ITEM_M (VECTORS * VECTOR)
#define PANELS_M (TILE_M / ITEM_M)
#define PANELS_N (TILE_N / ITEM_N)
// B's columns are a little longer than a power of two, which keeps them out of each other's cache sets.
#define B_PITCH (TILE_K + 16)
#define B_ELEMENTS (B_ALONG_K ? TILE_N * B_PITCH : TILE_N * TILE_K)

typedef struct {
    vec a[PANELS_M][TILE_K][VECTORS];
    vec sums[PANELS_N][PANELS_M][ITEM_N][VECTORS];
    // Along k it lies as [column][depth], and else as [panel][depth][column].
    vec b[DIV_CEIL(B_ELEMENTS, VECTOR)];
    vec line[DIV_CEIL(TILE_N, VECTOR)];
} local_memory;

INLINE vec conjugated_vec(vec v, const bool conjugate) {
#if COMPLEX
    if (conjugate) v.odd = -v.odd;
#endif
    return v;
}

// A vector of which only `count` elements exist. The others are zero.
INLINE vec load_some(const __global stored *from, const int count, const bool conjugate) {
    if (count >= VECTOR) return conjugated_vec(load_vec(from), conjugate);
    vec_elements some = {(vec)(0)};
    ROLLED for (int i = 0; i < count; i++) some.at[i] = load_element(from + i);
    return conjugated_vec(some.whole, conjugate);
}

INLINE void pack_a(__local local_memory *memory, const __global stored *from, const size_t ld, const int rows,
                   const int depths) {
    const int vectors = DIV_CEIL(rows, ITEM_M) * VECTORS;
#if A_ALONG_K
    // Squares of VECTOR are transposed in registers. The last row stands in for those beyond it.
    for (int v = 0; v < vectors; v++) {
        for (int depth = 0; depth < depths; depth += VECTOR) {
            vec square[VECTOR];
            UNROLLED for (int i = 0; i < VECTOR; i++) {
                square[i] = load_some(from + min(v * VECTOR + i, rows - 1) * ld + depth, depths - depth, CONJUGATE_A);
            }
            UNROLLED for (int d = 0; d < VECTOR; d++) {
                vec_elements turned;
                UNROLLED for (int i = 0; i < VECTOR; i++) turned.at[i] = element_of(square[i], d);
                memory->a[v / VECTORS][depth + d][v % VECTORS] = turned.whole;
            }
        }
    }
#else
    // Several columns at a time keep several streams from memory in flight.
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
#if B_ALONG_K
    for (int column = 0; column < padded; column++) {
        for (int depth = 0; depth < depths; depth += VECTOR) {
            memory->b[(column * B_PITCH + depth) / VECTOR] =
                load_some(from + min(column, columns - 1) * ld + depth, depths - depth, CONJUGATE_B);
        }
    }
#else
    // Halves convert far faster by the vector, so each line is converted whole, and then dealt out to the panels.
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

INLINE void multiply_panels(__local local_memory *memory, const int a_panel, const int b_panel, const int depths,
                            const bool is_first) {
    const __local element *b = (const __local element *)memory->b + b_panel * ITEM_N * (B_ALONG_K ? B_PITCH : TILE_K);
    vec sums[ITEM_N][VECTORS];
    UNROLLED for (int j = 0; j < ITEM_N; j++) {
        UNROLLED for (int i = 0; i < VECTORS; i++) sums[j][i] = is_first ? (vec)(0) : memory->sums[b_panel][a_panel][j][i];
    }
    _Pragma("unroll 4") for (int depth = 0; depth < depths; depth++) {
        UNROLLED for (int j = 0; j < ITEM_N; j++) {
            const element factor = b[B_ALONG_K ? j * B_PITCH + depth : depth * ITEM_N + j];
            UNROLLED for (int i = 0; i < VECTORS; i++) sums[j][i] = multiply_add(memory->a[a_panel][depth][i], factor, sums[j][i]);
        }
    }
    UNROLLED for (int j = 0; j < ITEM_N; j++) {
        UNROLLED for (int i = 0; i < VECTORS; i++) memory->sums[b_panel][a_panel][j][i] = sums[j][i];
    }
}

INLINE void multiply_tile(const call all, const work mine, const operand left, const operand right,
                          __local local_memory *memory) {
    const int rows = min(all.m - mine.row, TILE_M), columns = min(all.n - mine.column, TILE_N);
    for (int step = 0; step < mine.steps; step++) {
        const int depth = mine.first_depth + step * TILE_K, depths = min(end_depth(mine) - depth, TILE_K);
        pack_a(memory, address_of(left, mine.row, depth, A_ALONG_K), left.ld, rows, depths);
        pack_b(memory, address_of(right, mine.column, depth, B_ALONG_K), right.ld, columns, depths);
        for (int j = 0; j < DIV_CEIL(columns, ITEM_N); j++) {
            for (int i = 0; i < DIV_CEIL(rows, ITEM_M); i++) multiply_panels(memory, i, j, depths, step == 0);
        }
    }

    // A CPU stores a vector as fast at any address.
    const destination to = destination_of(all, mine);
    for (int column = 0; column < columns; column++) {
        for (int v = 0; v < DIV_CEIL(rows, VECTOR); v++) {
            const vec sums = memory->sums[column / ITEM_N][v / VECTORS][column % ITEM_N][v % VECTORS];
            if (!to.is_partial && (v + 1) * VECTOR <= to.rows) {
                update_vec(to.corner + (size_t)column * to.ld + v * VECTOR, sums, to.alpha, to.beta);
            } else {
                write_sums(to, v * VECTOR, column, sums);
            }
        }
    }
}
