// Row-major C = A B on square matrices. A work-group first copies its row of A into local memory.
kernel void staged(uint n, global const float *a, uint a_offset, global const float *b, global float *c,
                   local float *row_of_a) {
    const uint column = get_global_id(0), row = get_global_id(1);
    for (uint term = get_local_id(0); term < n; term += get_local_size(0)) {
        row_of_a[term] = a[a_offset + row * n + term];
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    float sum = 0;
    for (uint term = 0; term < n; term++) sum += row_of_a[term] * b[term * n + column];
    c[row * n + column] = sum;
}
