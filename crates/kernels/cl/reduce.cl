// The split-K reduction: adds each split tile's slices in a fixed order, so results are deterministic, and runs the
// epilogue. With many slices, `ways` work-items share each vector.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void reduce(const int m, const int n, const int k, const int batch, const __global int *list, const element alpha,
            const element beta, __global stored *c, const int offset_c, const int ldc, const int stride_c,
            FUSION_PARAMETERS, const int whole_tiles, const int slices, __global element *partial_sums,
            const int ways TILE_PARAMETERS) {
    __local vec partials[GROUP];
    const gemm_args args = {m, n, k, batch, whole_tiles, slices, list, UPDATE_OF(alpha, beta),
                            c, offset_c, ldc, stride_c, partial_sums, TILE_SIZE};
    const uint item = get_local_id(0), width = GROUP / ways, way = item / width;
    const uint in_tile = TILE_M / VECTOR * TILE_N, in_slice = (tile_count(args) - whole_tiles) * in_tile;
    const uint index = get_group_id(0) * width + item % width;
    const int row = index % (TILE_M / VECTOR) * VECTOR, column = index % in_tile / (TILE_M / VECTOR);

    work_tile work = work_tile_of(args, whole_tiles + min(index, in_slice - 1) / in_tile);
    const bool exists = index < in_slice && work.row + row < m && work.column + column < n;
    vec sum = (vec)(0);
    if (exists) {
        const __global vec *from = (const __global vec *)partial_sums + index;
        _Pragma("unroll 8") for (int slice = way; slice < slices; slice += ways) sum += from[(size_t)slice * in_slice];
    }
    partials[item] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (!exists || way > 0) return;

    for (int other = 1; other < ways; other++) sum += partials[item + other * width];
    work.partial = -1;
    store_accumulators(epilogue_of(args, work), row, column, sum);
}

