// Intel's instruction for 8 x WAVE x 16 halves, where WAVE is the device's smallest sub-group: 8 or 16.
//
//   left    element r of a lane holds 16 / WAVE consecutive terms of row r, in the order of the lanes
//   right   a lane holds all 16 terms of its column
//   sums    a lane holds the 8 rows of its column
//
// The layout is that of the extension cl_intel_subgroup_matrix_multiply_accumulate.

#define BLOCK_M WAVE
#define BLOCK_N 8
#define PITCH (TILE_K + 8)
#define TERMS (16 / WAVE)

#if WAVE == 8
// The tiles are written as halves.
typedef int __attribute__((may_alias)) left_element;
typedef int8 left_fragment;
#else
typedef short left_element;
typedef short8 left_fragment;
#endif
typedef int8 right_fragment;

INLINE left_fragment read_left(const __local ushort *block, const uint lane) {
    const __local left_element *first = (const __local left_element *)block + lane;
    const int row = PITCH / TERMS;
    return (left_fragment)(first[0], first[row], first[2 * row], first[3 * row], first[4 * row], first[5 * row],
                           first[6 * row], first[7 * row]);
}

INLINE right_fragment read_right(const __local ushort *block, const uint lane) {
    const __local ushort8 *line = (const __local ushort8 *)(block + lane * PITCH);
    return as_int8((ushort16)(line[0], line[1]));
}

INLINE int row_of_sum(const int r, const uint lane) { return r; }

// What the twin needs of the other lanes.
typedef union {
    left_fragment whole;
    ushort at[8][TERMS];
} left_terms;

typedef struct {
    left_terms left[WAVE];
} lanes;

#ifdef cl_intel_subgroup_matrix_multiply_accumulate
#define IS_TWIN 0
#define KERNEL_ATTRIBUTES __attribute__((intel_reqd_sub_group_size(WAVE)))

INLINE float8 multiply_block(const left_fragment left, const right_fragment right, const float8 sums, const uint lane,
                             __local lanes *others) {
    return intel_sub_group_f16_f16_matrix_mad_k16(left, right, sums);
}
#else
#define IS_TWIN 1

typedef union {
    float8 whole;
    float at[8];
} eight_sums;

// The same in plain OpenCL, by which the rest of the kernel is checked on any device.
INLINE float8 multiply_block(const left_fragment left, const right_fragment right, const float8 sums, const uint lane,
                             __local lanes *others) {
    const union {
        right_fragment whole;
        ushort at[16];
    } column = {right};
    others->left[lane].whole = left;
    barrier(CLK_LOCAL_MEM_FENCE);
    eight_sums result = {sums};
    ROLLED for (int r = 0; r < 8; r++) {
        ROLLED for (int term = 0; term < 16; term++) {
            result.at[r] += widened(others->left[term / TERMS].at[r][term % TERMS]) * widened(column.at[term]);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return result.whole;
}
#endif

