// Copies unaligned matrices so that vector loads can read them, padding each column with zeros to `pitch`. A work-item
// copies one row of REALIGN_COLUMNS columns.

typedef union {
    stored_a of_a;
    stored of_b;
} unit;

INLINE void realign_strip(const int rows, const int columns, const int count, const __global int *list,
                          const __global void *restrict from, const int offset, const int ld, const int stride,
                          __global void *restrict to, const int pitch, const bool is_a) {
    const size_t strip = get_global_id(0) / pitch;
    const uint row = get_global_id(0) - strip * pitch, strips = DIV_CEIL(columns, REALIGN_COLUMNS);
    if (strip >= (size_t)strips * count) return;
    const uint product = (uint)strip / strips, first_column = (uint)strip % strips * REALIGN_COLUMNS;
    const size_t start = start_of(product, offset, stride, list);

    // The loads are clamped and come first, so that all are in flight at once. Behind a bounds check, each would wait
    // for the one before.
    unit values[REALIGN_COLUMNS];
    UNROLLED for (int i = 0; i < REALIGN_COLUMNS; i++) {
        const size_t at = start + (size_t)min(first_column + i, (uint)columns - 1) * ld + min(row, (uint)rows - 1);
        if (is_a) values[i].of_a = ((const __global stored_a *)from)[at];
        if (!is_a) values[i].of_b = ((const __global stored *)from)[at];
    }
    UNROLLED for (int i = 0; i < REALIGN_COLUMNS; i++) {
        const size_t column = first_column + i, at = ((size_t)product * columns + column) * pitch + row;
        if (column < columns && is_a) ((__global stored_a *)to)[at] = row < rows ? values[i].of_a : (stored_a)(0);
        if (column < columns && !is_a) ((__global stored *)to)[at] = row < rows ? values[i].of_b : (stored)(0);
    }
}

__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void realign(const int rows, const int columns, const int count, const __global int *list,
             const __global stored *restrict from, const int offset, const int ld, const int stride,
             __global stored *restrict to, const int pitch) {
    realign_strip(rows, columns, count, list, from, offset, ld, stride, to, pitch, false);
}

#if A_BITS == 16 && !NARROW
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void realign_weights(const int rows, const int columns, const int count, const __global int *list,
                     const __global stored_a *restrict from, const int offset, const int ld, const int stride,
                     __global stored_a *restrict to, const int pitch) {
    realign_strip(rows, columns, count, list, from, offset, ld, stride, to, pitch, true);
}
#endif

