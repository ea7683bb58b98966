// Copies a matrix whose columns do not begin and end on whole vectors, and pads them with zeros to `pitch`.
// A work-item copies one row of REALIGN_COLUMNS columns.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void realign(const int rows, const int columns, const __global stored *restrict from, const int offset,
             const int ld, __global stored *restrict to, const int pitch) {
    const uint group = get_group_id(0), groups_down = DIV_CEIL(pitch, GROUP);
    const int row = group % groups_down * GROUP + get_local_id(0);
    const int first_column = group / groups_down * REALIGN_COLUMNS;
    if (row >= pitch) return;

    UNROLLED for (int i = 0; i < REALIGN_COLUMNS; i++) {
        const size_t column = first_column + i;
        if (column < columns) to[column * pitch + row] = row < rows ? from[offset + column * ld + row] : (stored)(0);
    }
}

