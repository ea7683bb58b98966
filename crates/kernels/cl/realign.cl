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

    // The loads are clamped and come first, so that all are in flight at once. Behind a bounds check, each would wait
    // for the one before.
    stored values[REALIGN_COLUMNS];
    UNROLLED for (int i = 0; i < REALIGN_COLUMNS; i++) {
        values[i] = from[(size_t)min(first_column + i, (uint)columns - 1) * ld + min(row, (uint)rows - 1)];
    }
    UNROLLED for (int i = 0; i < REALIGN_COLUMNS; i++) {
        const size_t column = first_column + i;
        if (column < columns) to[column * pitch + row] = row < rows ? values[i] : (stored)(0);
    }
}

