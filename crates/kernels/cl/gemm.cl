// The entry point. The family's file, which precedes this one, defines `local_memory`, `multiply_tile` and optionally
// KERNEL_ATTRIBUTES.
//
//   JOBS   jobs for each work-group; more than one where tiles are tiny

#ifndef KERNEL_ATTRIBUTES
#define KERNEL_ATTRIBUTES
#endif

__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) KERNEL_ATTRIBUTES
void gemm(const int m, const int n, const int k, const int batch, const __global int *list, const element alpha,
          const __global stored_a *restrict a, const int offset_a, const int lda, const int stride_a,
          const __global stored *restrict b, const int offset_b, const int ldb, const int stride_b,
          const element beta, __global stored *c, const int offset_c, const int ldc, const int stride_c,
          FUSION_PARAMETERS, const int whole_tiles, const int slices, __global element *partial_sums TILE_PARAMETERS) {
    __local local_memory memory;
    const gemm_args args = {m, n, k, batch, whole_tiles, slices, list, UPDATE_OF(alpha, beta),
                            c, offset_c, ldc, stride_c, partial_sums, TILE_SIZE};
#if JOBS == 1
    const work_tile work = work_tile_of(args, get_group_id(0));
#else
    // Work-items past the last job must still reach the barriers, so they get a tile outside C and store nothing.
    const uint job = get_global_id(0) / (GROUP / JOBS);
    work_tile work = work_tile_of(args, min(job, job_count(args) - 1));
    if (job >= job_count(args)) work.column = n;
#endif
    const operand op_a = {a, start_of(work.product, offset_a, stride_a, list), lda};
    const operand op_b = {b, start_of(work.product, offset_b, stride_b, list), ldb};
    multiply_tile(args, work, op_a, op_b, &memory);
}
