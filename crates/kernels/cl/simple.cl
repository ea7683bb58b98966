// simple: every work-item multiplies its own small block straight from global memory.
// It uses no local memory, which mobile GPUs do not have in hardware.
//
//                      ITEM_N
//                     +------+
//                  B  |      | DEPTH
//                     +------+
//           DEPTH
//          +-----+    +------+
//   ITEM_M |  A  |    | acc  |      one work-item; a work-group is GROUP_M x GROUP_N of them
//          +-----+    +------+

// Reads `extent` x DEPTH elements into block[depth][x], with vector loads if the contiguous side is whole vectors.
// `from` is where the k index `depth` lies.
INLINE void load_inner_block(element *block, const __global void *from, const int depth, const int ld,
                             const bool is_a) {
    const bool k_major = is_a ? A_K_MAJOR : B_K_MAJOR;
    const int extent = is_a ? ITEM_M : ITEM_N, lines = k_major ? extent : DEPTH, length = k_major ? DEPTH : extent;
    UNROLLED for (int line = 0; line < lines; line++) {
        const __global stored_a *a = (const __global stored_a *)from + line * ld;
        const __global stored *b = (const __global stored *)from + line * ld;
        UNROLLED for (int i = 0; i < length; i++) {
            const int first = i / VECTOR * VECTOR;
            element x;
            if (length % VECTOR == 0) {
                x = element_of(is_a ? load_a_vec(a + a_units(first), depth + first) : load_vec(b + first), i % VECTOR);
            } else {
                x = is_a ? load_a_element(a + a_units(i), depth + i) : load_element(b + i);
            }
            block[k_major ? i * extent + line : line * extent + i] = x;
        }
    }
}

INLINE void outer_product(vec acc[ITEM_N][ITEM_M / VECTOR], const element *a, const element *b) {
    UNROLLED for (int i = 0; i < ITEM_M / VECTOR; i++) {
        vec_elements rows;
        UNROLLED for (int v = 0; v < VECTOR; v++) rows.at[v] = conjugated(a[i * VECTOR + v], CONJUGATE_A);
        UNROLLED for (int j = 0; j < ITEM_N; j++) {
            acc[j][i] = multiply_add(rows.whole, conjugated(b[j], CONJUGATE_B), acc[j][i]);
        }
    }
}

__kernel __attribute__((reqd_work_group_size(GROUP_M, GROUP_N, 1)))
void gemm(const int m, const int n, const int k, const int batch, const __global int *list, const element alpha,
          const __global stored_a *restrict a, const int offset_a, const int lda, const int stride_a,
          const __global stored *restrict b, const int offset_b, const int ldb, const int stride_b,
          const element beta, __global stored *c, const int offset_c, const int ldc, const int stride_c,
          FUSION_PARAMETERS) {
    // All groups lie in the first dimension, as some devices allow only 65,535 in the others.
    const uint groups_m = DIV_CEIL(m, GROUP_M * ITEM_M), groups_n = DIV_CEIL(n, GROUP_N * ITEM_N);
    const uint group = get_group_id(0), product = group / groups_m / groups_n;
    const int row = (group % groups_m * GROUP_M + get_local_id(0)) * ITEM_M;
    const int column = (group / groups_m % groups_n * GROUP_N + get_local_id(1)) * ITEM_N;
    const size_t a_row_step = A_K_MAJOR ? lda : 1, a_depth_step = A_K_MAJOR ? 1 : lda;
    const size_t b_column_step = B_K_MAJOR ? ldb : 1, b_depth_step = B_K_MAJOR ? 1 : ldb;
    a += start_of(product, offset_a, stride_a, list);
    b += start_of(product, offset_b, stride_b, list);

    vec acc[ITEM_N][ITEM_M / VECTOR];
    UNROLLED for (int j = 0; j < ITEM_N; j++) {
        UNROLLED for (int i = 0; i < ITEM_M / VECTOR; i++) acc[j][i] = (vec)(0);
    }

    // Main loop, for blocks that lie wholly inside C: DEPTH k steps in each iteration.
    const bool inner = row + ITEM_M <= m && column + ITEM_N <= n;
    const int whole_depth = k - k % DEPTH;
    for (int depth = 0; depth < whole_depth; depth += DEPTH) {
#if BARRIER
        // This barrier protects no data. It keeps the work-items at the same k, so that they share cache lines.
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
        if (inner) {
            element a_block[DEPTH * ITEM_M], b_block[DEPTH * ITEM_N];
            load_inner_block(a_block, a + row * a_row_step + a_units(depth) * a_depth_step, depth, lda, true);
            load_inner_block(b_block, b + column * b_column_step + depth * b_depth_step, depth, ldb, false);
            UNROLLED for (int d = 0; d < DEPTH; d++) outer_product(acc, a_block + d * ITEM_M, b_block + d * ITEM_N);
        }
    }
    if (row >= m || column >= n) return;

    // The remaining k steps, or all of them for an edge block, whose rows and columns are clamped to the last valid
    // one.
    ROLLED for (int depth = inner ? whole_depth : 0; depth < k; depth++) {
        element a_line[ITEM_M], b_line[ITEM_N];
        UNROLLED for (int i = 0; i < ITEM_M; i++) {
            a_line[i] = load_a_element(a + min(row + i, m - 1) * a_row_step + a_units(depth) * a_depth_step, depth);
        }
        UNROLLED for (int j = 0; j < ITEM_N; j++) {
            b_line[j] = load_element(b + min(column + j, n - 1) * b_column_step + depth * b_depth_step);
        }
        outer_product(acc, a_line, b_line);
    }

    // The epilogue is much code, so it is compiled once, for column 0, and the other columns shift down to it.
    const update by = UPDATE_OF(alpha, beta);
    c += start_of(product, offset_c, stride_c, list);
    ROLLED for (int j = column; j < min(column + ITEM_N, n); j++) {
        UNROLLED for (int i = 0; i < ITEM_M / VECTOR; i++) {
            const int first = row + i * VECTOR;
            __global stored *to = c + (size_t)j * ldc + first;
            if (first < m) update_rows(to, m - first, UNALIGNED, acc[0][i], moved(by, first, j));
            UNROLLED for (int next = 1; next < ITEM_N; next++) acc[next - 1][i] = acc[next][i];
        }
    }
}
