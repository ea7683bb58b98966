// Adds up the slices of each tile that was split, always in the same order, and updates C. Where there are many
// slices, `ways` items share each vector of sums.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void reduce(const int m, const int n, const int k, const int batch, const __global int *list, const element alpha,
            const element beta, __global stored *c, const int offset_c, const int ldc, const int stride_c,
            const int whole_tiles, const int slices, __global element *partial_sums, const int ways) {
    __local vec shares[GROUP];
    const call all = {m, n, k, batch, whole_tiles, slices, list, alpha, beta, c, offset_c, ldc, stride_c, partial_sums};
    const uint item = get_local_id(0), width = GROUP / ways, way = item / width;
    const uint in_tile = TILE_M / VECTOR * TILE_N, in_slice = (tile_count(all) - whole_tiles) * in_tile;
    const uint index = get_group_id(0) * width + item % width;
    const int row = index % (TILE_M / VECTOR) * VECTOR, column = index % in_tile / (TILE_M / VECTOR);

    work mine = work_of(all, whole_tiles + min(index, in_slice - 1) / in_tile);
    const bool exists = index < in_slice && mine.row + row < m && mine.column + column < n;
    vec sum = (vec)(0);
    if (exists) {
        const __global vec *from = (const __global vec *)partial_sums + index;
        _Pragma("unroll 8") for (int slice = way; slice < slices; slice += ways) sum += from[(size_t)slice * in_slice];
    }
    shares[item] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (!exists || way > 0) return;

    for (int other = 1; other < ways; other++) sum += shares[item + other * width];
    mine.partial = -1;
    write_sums(destination_of(all, mine), row, column, sum);
}

