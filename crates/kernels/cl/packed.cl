// packed: for CPUs, after GotoBLAS and BLIS. `pack` copies A and B into narrow panels in the order of their use. In
// `gemm`, the micro-kernel streams one panel of each, with its accumulators in registers. A work-group is one item.
//
//                             ITEM_N
//                            +--+--+--+
//                    block_k |  |  |  |     a panel of B stays in L1
//                            +--+--+--+
//              block_k
//            +---------+     +--+--+--+
//     ITEM_M |_________|     |##|  |  |     ## the micro-kernel's tile
//            |_________|     |  |  |  |
//            +---------+     +--+--+--+
//       a block of A stays   one work-item's
//       in L2                block of C
//
// The packed order is [product][block of k][panel][depth][x], with zeros past the last row or column.

#define ITEM_M (VECTORS * VECTOR)

// Elements of 16 bits are packed unconverted, since as floats the copies would be larger than A, B and C together.
#if NARROW
#define conjugated_stored(x, conjugate) (x)
#else
#define conjugated_stored conjugated
#endif

INLINE size_t panel_start(const int panel, const int width, const int panels, const int first_depth,
                          const int depths) {
    return ((size_t)first_depth * panels + (size_t)panel * depths) * width;
}

INLINE size_t packed_size(const int extent, const int k, const int width) {
    return (size_t)DIV_CEIL(extent, width) * width * k;
}

// Packs `depths` k steps of one panel.
INLINE void pack_run(__global stored *restrict to, const __global stored *restrict from, const size_t ld,
                     const int depths, const int remaining, const int width, const bool k_major,
                     const bool conjugate) {
    const size_t x_step = k_major ? ld : 1, depth_step = k_major ? 1 : ld;
    int depth = 0;
    if (!NARROW && k_major && width % VECTOR == 0 && remaining >= width) {
        // Squares of VECTOR are transposed in registers.
        ROLLED for (; depth + VECTOR <= depths; depth += VECTOR) {
            ROLLED for (int x = 0; x < width; x += VECTOR) {
                vec square[VECTOR];
                UNROLLED for (int i = 0; i < VECTOR; i++) square[i] = load_vec(from + (x + i) * ld + depth);
                transpose_square(square);
                UNROLLED for (int d = 0; d < VECTOR; d++) {
                    store_vec(to + (depth + d) * width + x, conjugated_vec(square[d], conjugate));
                }
            }
        }
    } else if (remaining >= width) {
        for (; depth < depths; depth++) {
            UNROLLED for (int x = 0; x < width; x++) {
                to[depth * width + x] = conjugated_stored(from[x * x_step + depth * depth_step], conjugate);
            }
        }
    }
    // An edge panel, or the k steps that fill no square.
    ROLLED for (; depth < depths; depth++) {
        ROLLED for (int x = 0; x < width; x++) {
            to[depth * width + x] =
                x < remaining ? conjugated_stored(from[x * x_step + depth * depth_step], conjugate) : (stored)(0);
        }
    }
}

// Packs this work-item's share of the panels, for one block of k.
INLINE void pack_operand(__global stored *restrict packed, const __global stored *restrict matrix, const size_t ld,
                         const int extent, const int k, const int block_k, const int width, const bool k_major,
                         const bool conjugate) {
    const int panels = DIV_CEIL(extent, width);
    const int first_panel = (ulong)panels * get_global_id(0) / get_global_size(0);
    const int end_panel = (ulong)panels * (get_global_id(0) + 1) / get_global_size(0);
    const int first_depth = get_global_id(1) * block_k;
    const int depths = min(block_k, k - first_depth);

    // In both layouts this reads only a few contiguous streams at a time, which the hardware can prefetch.
    const int run = k_major ? depths : 8;
    for (int depth = 0; depth < depths; depth += run) {
        for (int panel = first_panel; panel < end_panel; panel++) {
            const size_t x = panel * width, from_depth = first_depth + depth;
            pack_run(packed + panel_start(panel, width, panels, first_depth, depths) + depth * width,
                     matrix + (k_major ? x * ld + from_depth : from_depth * ld + x), ld, min(run, depths - depth),
                     extent - x, width, k_major, conjugate);
        }
    }
}

__kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void pack(const int m, const int n, const int k, const int block_k, const __global int *list,
          const __global stored *restrict a, const int offset_a, const int lda, const int stride_a,
          __global stored *restrict packed_a,
          const __global stored *restrict b, const int offset_b, const int ldb, const int stride_b,
          __global stored *restrict packed_b) {
    const uint product = get_global_id(2);
    pack_operand(packed_a + product * packed_size(m, k, ITEM_M), a + start_of(product, offset_a, stride_a, list), lda,
                 m, k, block_k, ITEM_M, A_K_MAJOR, CONJUGATE_A);
    pack_operand(packed_b + product * packed_size(n, k, ITEM_N), b + start_of(product, offset_b, stride_b, list), ldb,
                 n, k, block_k, ITEM_N, B_K_MAJOR, CONJUGATE_B);
}

INLINE void outer_products(vec acc[ITEM_N][VECTORS], const __global stored *restrict a,
                           const __global stored *restrict b, const int k_steps) {
    UNROLLED for (int d = 0; d < k_steps; d++) {
        UNROLLED for (int j = 0; j < ITEM_N; j++) {
            // Elements of 16 bits convert far faster as vectors.
            const int at = d * ITEM_N + j;
            const element factor = NARROW && k_steps * ITEM_N % VECTOR == 0
                                       ? element_of(load_vec(b + at / VECTOR * VECTOR), at % VECTOR)
                                       : load_element(b + at);
            UNROLLED for (int i = 0; i < VECTORS; i++) {
                acc[j][i] = multiply_add(load_aligned(a + d * ITEM_M + i * VECTOR), factor, acc[j][i]);
            }
        }
    }
}

INLINE void micro_kernel(const __global stored *restrict a, const __global stored *restrict b, const int depths,
                         __global stored *c, const size_t ldc, const int rows, const int columns, const update by) {
    vec acc[ITEM_N][VECTORS];
    UNROLLED for (int j = 0; j < ITEM_N; j++) {
        UNROLLED for (int i = 0; i < VECTORS; i++) acc[j][i] = (vec)(0);
    }

    ROLLED for (int step = 0; step < depths / UNROLL; step++) {
        outer_products(acc, a, b, UNROLL);
        a += UNROLL * ITEM_M;
        b += UNROLL * ITEM_N;
    }
    ROLLED for (int d = 0; d < depths % UNROLL; d++) outer_products(acc, a + d * ITEM_M, b + d * ITEM_N, 1);

    if (rows >= ITEM_M && columns >= ITEM_N && !is_fused(by)) {
        UNROLLED for (int j = 0; j < ITEM_N; j++) {
            UNROLLED for (int i = 0; i < VECTORS; i++) {
                update_rows(c + j * ldc + i * VECTOR, VECTOR, UNALIGNED, acc[j][i], unfused(by));
            }
        }
        return;
    }
    // Any other tile is copied first, so that `acc` is never indexed at run time and stays in registers.
    vec copy[ITEM_N][VECTORS];
    UNROLLED for (int j = 0; j < ITEM_N; j++) {
        UNROLLED for (int i = 0; i < VECTORS; i++) copy[j][i] = acc[j][i];
    }
    ROLLED for (int j = 0; j < min(columns, ITEM_N); j++) {
        ROLLED for (int i = 0; i < min(rows, ITEM_M); i += VECTOR) {
            update_rows(c + j * ldc + i, rows - i, UNALIGNED, copy[j][i / VECTOR], moved(by, i, j));
        }
    }
}

__kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void gemm(const int m, const int n, const int k, const int block_k, const __global int *list, const element alpha,
          const __global stored *restrict packed_a, const __global stored *restrict packed_b,
          const element beta, __global stored *c, const int offset_c, const int ldc, const int stride_c,
          FUSION_PARAMETERS) {
    const uint product = get_global_id(2);
    packed_a += product * packed_size(m, k, ITEM_M);
    packed_b += product * packed_size(n, k, ITEM_N);
    c += start_of(product, offset_c, stride_c, list);

    // Panels are divided evenly among the work-items, so that the last block is no smaller than the others.
    const int a_panels = DIV_CEIL(m, ITEM_M), b_panels = DIV_CEIL(n, ITEM_N);
    const int first_a = (ulong)a_panels * get_global_id(0) / get_global_size(0);
    const int end_a = (ulong)a_panels * (get_global_id(0) + 1) / get_global_size(0);
    const int first_b = (ulong)b_panels * get_global_id(1) / get_global_size(1);
    const int end_b = (ulong)b_panels * (get_global_id(1) + 1) / get_global_size(1);

    for (int first_depth = 0; first_depth < k; first_depth += block_k) {
        const int depths = min(block_k, k - first_depth);
        // Blocks of k add up in C, so only the first scales it, and only the last gets what is fused.
        update by = UPDATE_OF(alpha, first_depth == 0 ? beta : ONE);
        if (first_depth + depths < k) by = unfused(by);
        for (int j = first_b; j < end_b; j++) {
            for (int i = first_a; i < end_a; i++) {
                micro_kernel(
                    packed_a + panel_start(i, ITEM_M, a_panels, first_depth, depths),
                    packed_b + panel_start(j, ITEM_N, b_panels, first_depth, depths), depths,
                    c + (size_t)j * ITEM_N * ldc + i * ITEM_M, ldc, m - i * ITEM_M, n - j * ITEM_N,
                    moved(by, i * ITEM_M, j * ITEM_N));
            }
        }
    }
}
