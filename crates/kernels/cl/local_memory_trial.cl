// Declares WORDS of local memory, to see whether the driver builds and launches that. The indices depend on an
// argument, so that no compiler can shrink the array.
__kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void trial(__global uint *answer, const uint zero) {
    volatile __local uint words[WORDS];
    words[zero] = 1;
    words[WORDS - 1 - zero] = 2;
    barrier(CLK_LOCAL_MEM_FENCE);
    *answer = words[zero] + words[WORDS - 1 - zero];
}
