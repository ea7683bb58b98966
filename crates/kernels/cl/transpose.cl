// Transposes matrices, and pads the new columns with zeros to `pitch`. Squares of TRANSPOSE_SIDE are staged in local
// memory, so that both loads and stores coalesce.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void transpose(const int rows, const int columns, const int count, const __global int *list,
               const __global stored *restrict from, const int offset, const int ld, const int stride,
               __global stored *restrict to, const int pitch) {
    __local stored square[TRANSPOSE_SIDE][TRANSPOSE_SIDE + 1];
    const uint groups_down = DIV_CEIL(rows, TRANSPOSE_SIDE), groups = groups_down * DIV_CEIL(columns, TRANSPOSE_SIDE);
    const uint product = (uint)get_group_id(0) / groups, group = (uint)get_group_id(0) % groups;
    from += start_of(product, offset, stride, list);
    to += (size_t)product * rows * pitch;
    const int first_row = group % groups_down * TRANSPOSE_SIDE, first_column = group / groups_down * TRANSPOSE_SIDE;

    UNROLLED for (int pass = 0; pass < DIV_CEIL(TRANSPOSE_SIDE * TRANSPOSE_SIDE, GROUP); pass++) {
        const uint index = pass * GROUP + get_local_id(0), i = index % TRANSPOSE_SIDE, j = index / TRANSPOSE_SIDE;
        const int row = first_row + i, column = first_column + j;
        if (j < TRANSPOSE_SIDE) {
            square[j][i] = row < rows && column < columns ? from[(size_t)column * ld + row] : (stored)(0);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLLED for (int pass = 0; pass < DIV_CEIL(TRANSPOSE_SIDE * TRANSPOSE_SIDE, GROUP); pass++) {
        const uint index = pass * GROUP + get_local_id(0), j = index % TRANSPOSE_SIDE, i = index / TRANSPOSE_SIDE;
        const int row = first_row + i, column = first_column + j;
        if (i < TRANSPOSE_SIDE && row < rows && column < pitch) to[(size_t)row * pitch + column] = square[j][i];
    }
}

