// Measures peak multiply-add throughput and memory bandwidth. The stores to `out` never execute: they only keep the
// compiler from removing the loops.

// Independent accumulators, enough to hide the latency of a multiply-add.
#define CHAINS 12

__kernel void arithmetic(__global element *out, const element alpha, const int iterations) {
    vec acc[CHAINS];
    UNROLLED for (int i = 0; i < CHAINS; i++) acc[i] = (vec)((real)(i + (int)get_global_id(0) % 7));
    const vec step = (vec)(alpha);
    ROLLED for (int iteration = 0; iteration < iterations; iteration++) {
        UNROLLED for (int pass = 0; pass < PASSES; pass++) {
            UNROLLED for (int i = 0; i < CHAINS; i++) acc[i] = MULTIPLY_ADD(vec, acc[i], alpha, step);
        }
    }
    UNROLLED for (int i = 1; i < CHAINS; i++) acc[0] += acc[i];
    real total = 0;
    UNROLLED for (int i = 0; i < VECTOR; i++) total += element_of(acc[0], i);
    if (total == -1) *out = total;
}

// Each work-group reads one contiguous range, with LOADS coalesced loads for each work-item. A `mask` of few bits
// makes the work-groups read the same ranges again and again.
__kernel void memory(__global element *out, const __global JOIN(uint, WORDS) *restrict in, const int mask) {
    in += (get_group_id(0) & mask) * get_local_size(0) * LOADS + get_local_id(0);
    JOIN(uint, WORDS) total = 0;
    _Pragma("unroll 8") for (int i = 0; i < LOADS; i++) total += in[i * get_local_size(0)];
    if (all(total == 0x9e3779b9u)) *out = 0;
}
