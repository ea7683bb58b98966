// The probe: how fast the ordinary units multiply and add, and how fast memory can be read.
// Nothing reaches `out`, but a compiler cannot know that.

// Independent sums, enough to fill every pipeline.
#define CHAINS 12

__kernel void arithmetic(__global element *out, const element alpha, const int rounds) {
    vec sums[CHAINS];
    UNROLLED for (int i = 0; i < CHAINS; i++) sums[i] = (vec)((real)(i + (int)get_global_id(0) % 7));
    const vec step = (vec)(alpha);
    ROLLED for (int round = 0; round < rounds; round++) {
        UNROLLED for (int pass = 0; pass < PASSES; pass++) {
            UNROLLED for (int i = 0; i < CHAINS; i++) sums[i] = MULTIPLY_ADD(vec, sums[i], alpha, step);
        }
    }
    UNROLLED for (int i = 1; i < CHAINS; i++) sums[0] += sums[i];
    real total = 0;
    UNROLLED for (int i = 0; i < VECTOR; i++) total += element_of(sums[0], i);
    if (total == -1) *out = total;
}

// Each work-group reads one stretch, of LOADS for each of its items.
__kernel void memory(__global element *out, const __global JOIN(uint, WORDS) *restrict in) {
    in += get_group_id(0) * get_local_size(0) * LOADS + get_local_id(0);
    JOIN(uint, WORDS) total = 0;
    _Pragma("unroll 8") for (int i = 0; i < LOADS; i++) total += in[i * get_local_size(0)];
    if (all(total == 0x9e3779b9u)) *out = 0;
}
