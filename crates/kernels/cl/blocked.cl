// blocked: for CPUs. One work-item computes a tile of C. For each k-tile it converts and packs its blocks of A and B
// into panels in local memory, which on a CPU stays in L2, and runs the micro-kernel on those. Unlike `packed` it
// writes no copy to main memory, so it suits narrow types, batches, and an operand that is read only once. While the
// micro-kernel runs, it prefetches the next k-tile's blocks, and in the last k-tile C.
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
// The micro-kernel's k steps between two rounds of prefetches.
#define PREFETCH_PERIOD 16
// Packing also prefetches, this many stored columns ahead, as no micro-kernel runs before a job's first k-tile. In a
// batch of small matrices, that reaches the next product.
#define AHEAD 32

// TILE_M and TILE_N are run-time arguments, so the buffers are carved out of one array.
typedef struct {
    vec all[LOCAL_VECTORS];
} local_memory;

typedef struct {
    __local vec *a;      // [panel][TILE_K][VECTORS]
    __local vec *acc;    // [panel of B][panel of A][ITEM_N][VECTORS]
    __local element *b;  // [column][B_PITCH] if B is K-major, else [TILE_K][column]
} buffers;

INLINE buffers buffers_in(__local local_memory *memory, const int panels_m, const int panels_n) {
    buffers parts;
    parts.a = memory->all;
    parts.acc = parts.a + panels_m * TILE_K * VECTORS;
    parts.b = (__local element *)(parts.acc + panels_n * panels_m * ITEM_N * VECTORS);
    return parts;
}

INLINE void pack_a(__local vec *restrict to, const operand a, const int first_row, const int rows,
                   const int first_depth, const int depths) {
    const int vectors = DIV_CEIL(rows, ITEM_M) * VECTORS;
#if A_K_MAJOR
    // Squares of VECTOR are transposed in registers. Rows past the edge are clamped to the last one.
    for (int v = 0; v < vectors; v++) {
        __local vec *packed = to + v / VECTORS * TILE_K * VECTORS + v % VECTORS;
        const int whole = depths / VECTOR * VECTOR;
        ROLLED for (int depth = 0; depth < whole; depth += VECTOR) {
            vec square[VECTOR];
            UNROLLED for (int i = 0; i < VECTOR; i++) {
                const int row = first_row + min(v * VECTOR + i, rows - 1);
                square[i] = load_some_of_a(address_in_a(a, row, first_depth + depth), first_depth + depth, VECTOR);
            }
            transpose_square(square);
            UNROLLED for (int d = 0; d < VECTOR; d++) packed[(depth + d) * VECTORS] = square[d];
        }
        ROLLED for (int depth = whole; depth < depths; depth++) {
            ROLLED for (int i = 0; i < VECTOR; i++) {
                const int row = first_row + min(v * VECTOR + i, rows - 1);
                const element x = load_a_element(address_in_a(a, row, first_depth + depth), first_depth + depth);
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
                    prefetch_line(address_in_a(a, first_row + row, first_depth + depth + AHEAD));
                    to[(panel * TILE_K + depth) * VECTORS + i] =
                        load_some_of_a(address_in_a(a, first_row + row, first_depth + depth), 0, rows - row);
                }
            }
        }
    }
#endif
}

// B keeps its layout. It gets `padded` columns, which are whole panels.
INLINE void pack_b(__local element *to, const __global stored *from, const size_t ld, const int columns,
                   const int padded, const int depths) {
#if B_K_MAJOR
    for (int column = 0; column < padded; column++) {
        for (int depth = 0; depth < depths; depth += VECTOR) {
            prefetch_line(from + (column + AHEAD) * ld + depth);
            *(__local vec *)(to + column * B_PITCH + depth) =
                load_some_of_b(from + min(column, columns - 1) * ld + depth, depths - depth);
        }
    }
#else
    // A row's last vector may reach into the next row, which is written after it.
    for (int depth = 0; depth < depths; depth++) {
        for (int column = 0; column < padded; column += VECTOR) {
            prefetch_line(from + (depth + AHEAD) * ld + column);
            const vec piece = load_some_of_b(from + depth * ld + column, columns - column);
            JOIN(vstore, VECTOR_REALS)(piece, 0, (__local real *)(to + depth * padded + column));
        }
    }
#endif
}

// A block of a matrix, whose prefetches are spread evenly over a number of rounds. A line is one of its stored columns.
typedef struct {
    const __global uchar *line;
    size_t pitch;
    int lines, line_bytes, credit;
} prefetched;

INLINE prefetched block_at(const __global void *corner, const size_t pitch, const int lines, const int line_bytes) {
    return (prefetched){(const __global uchar *)corner, pitch, line_bytes > 0 ? lines : 0, line_bytes, 0};
}

INLINE void prefetch_round(prefetched *block, const int rounds) {
    ROLLED for (block->credit += block->lines; block->credit >= rounds; block->credit -= rounds) {
        ROLLED for (int at = 0; at < block->line_bytes; at += 64) prefetch_line(block->line + at);
        prefetch_line(block->line + block->line_bytes - 1);
        block->line += block->pitch;
    }
}

// Adds one k-tile of a panel of A times a panel of B to the accumulators in `saved`.
INLINE void micro_kernel(const __local vec *a, const __local element *b, const int padded, __local vec *saved,
                         const int depths, const bool is_first, prefetched next[2], const int rounds) {
    vec acc[ITEM_N][VECTORS];
    UNROLLED for (int j = 0; j < ITEM_N; j++) {
        UNROLLED for (int i = 0; i < VECTORS; i++) {
            acc[j][i] = is_first ? (vec)(0) : saved[j * VECTORS + i];
        }
    }
    ROLLED for (int first = 0; first < depths; first += PREFETCH_PERIOD) {
        UNROLLED for (int block = 0; block < 2; block++) prefetch_round(next + block, rounds);
        const int end = min(first + PREFETCH_PERIOD, depths);
        _Pragma("unroll 4") for (int depth = first; depth < end; depth++) {
            UNROLLED for (int j = 0; j < ITEM_N; j++) {
                const element factor = b[B_K_MAJOR ? j * B_PITCH + depth : depth * padded + j];
                UNROLLED for (int i = 0; i < VECTORS; i++) {
                    acc[j][i] = multiply_add(a[depth * VECTORS + i], factor, acc[j][i]);
                }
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
    const int panels_m = DIV_CEIL(rows, ITEM_M), panels_n = DIV_CEIL(columns, ITEM_N), padded = panels_n * ITEM_N;
    const buffers parts = buffers_in(memory, panels_m, panels_n);
    const epilogue to = epilogue_of(args, work);
    for (int k_tile = 0; k_tile < work.k_tiles; k_tile++) {
        const int depth = work.first_depth + k_tile * TILE_K, depths = min(end_depth(work) - depth, TILE_K);
        pack_a(parts.a, op_a, work.row, rows, depth, depths);
        pack_b(parts.b, address_of(op_b, work.column, depth, B_K_MAJOR), op_b.ld, columns, padded, depths);

        const int later = depth + depths, more = min(end_depth(work) - later, TILE_K);
        prefetched next[2] = {
            block_at(address_in_a(op_a, work.row, later), op_a.ld * sizeof(stored_a), A_K_MAJOR ? rows : more,
                     (A_K_MAJOR ? a_units(more) : rows) * sizeof(stored_a)),
            block_at(address_of(op_b, work.column, later, B_K_MAJOR), op_b.ld * sizeof(stored),
                     B_K_MAJOR ? columns : more, (B_K_MAJOR ? more : columns) * sizeof(stored)),
        };
        if (more == 0 && work.partial < 0) {
            next[0] = block_at(to.corner, args.ldc * sizeof(stored), columns, rows * sizeof(stored));
        }
        const int rounds = panels_m * panels_n * DIV_CEIL(depths, PREFETCH_PERIOD);

        for (int j = 0; j < panels_n; j++) {
            const __local element *b = parts.b + j * ITEM_N * (B_K_MAJOR ? B_PITCH : 1);
            for (int i = 0; i < panels_m; i++) {
                __local vec *saved = parts.acc + (j * panels_m + i) * ITEM_N * VECTORS;
                micro_kernel(parts.a + i * TILE_K * VECTORS, b, padded, saved, depths, k_tile == 0, next, rounds);
            }
        }
    }

    // Epilogue.
    for (int column = 0; column < columns; column++) {
        const __local vec *saved = parts.acc + (column / ITEM_N * panels_m * ITEM_N + column % ITEM_N) * VECTORS;
        for (int v = 0; v < DIV_CEIL(rows, VECTOR); v++) {
            store_accumulators(to, v * VECTOR, column, saved[v / VECTORS * ITEM_N * VECTORS + v % VECTORS]);
        }
    }
}
