// Copies unaligned matrices so that vector loads can read them, padding each column with zeros to `pitch`. A work-item
// copies one row of REALIGN_COLUMNS columns.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void realign(const int rows, const int columns, const int count, const __global int *list,
             const __global stored *restrict from, const int offset, const int ld, const int stride,
             __global stored *restrict to, const int pitch) {
    const size_t strip = get_global_id(0) / pitch;
    const uint row = get_global_id(0) - strip * pitch, strips = DIV_CEIL(columns, REALIGN_COLUMNS);
    if (strip >= (size_t)strips * count) return;
    const uint product = (uint)strip / strips, first_column = (uint)strip % strips * REALIGN_COLUMNS;
    from += start_of(product, offset, stride, list);
    to += (size_t)product * columns * pitch;

    UNROLLED for (int i = 0; i < REALIGN_COLUMNS; i++) {
        const size_t column = first_column + i;
        if (column < columns) to[column * pitch + row] = row < rows ? from[column * ld + row] : (stored)(0);
    }
}

