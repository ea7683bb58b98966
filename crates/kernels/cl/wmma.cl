// AMD's instruction for 16 x 16 x 16 halves, in waves of 32.
//
//              a lane's part of each factor                      sum r of a lane
//   RDNA 3     all 16 terms of line lane % 16                    row 2 r + lane / 16,   column lane % 16
//   RDNA 4     8 terms of line lane % 16, from 8 (lane / 16)     row r + 8 (lane / 16), column lane % 16
//
// A line is a row of the left factor, or a column of the right. The layouts are those of AMD's Matrix Instruction
// Calculator (RDNA 3) and of its Composable Kernel library (both).

#define WAVE 32
#define BLOCK_M 16
#define BLOCK_N 16
#define PITCH (TILE_K + 8)

#if RDNA == 3
#define TERMS 16
#else
#define TERMS 8
#endif
typedef JOIN(ushort, TERMS) left_fragment, right_fragment;

INLINE left_fragment read_left(const __local ushort *block, const uint lane) {
    const __local ushort8 *line = (const __local ushort8 *)(block + lane % 16 * PITCH);
#if RDNA == 3
    return (ushort16)(line[0], line[1]);
#else
    return line[lane / 16];
#endif
}

#define read_right read_left

INLINE int row_of_sum(const int r, const uint lane) { return RDNA == 3 ? 2 * r + lane / 16 : r + lane / 16 * 8; }

// What the twin needs of the other lanes.
typedef struct {
    ushort left[WAVE][TERMS], right[WAVE][TERMS];
} lanes;

#ifdef __AMDGCN__
#define IS_TWIN 0
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

INLINE float8 multiply_block(const left_fragment left, const right_fragment right, const float8 sums, const uint lane,
                             __local lanes *others) {
#if RDNA == 3
    return __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(as_half16(left), as_half16(right), sums);
#else
    return __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(as_half8(left), as_half8(right), sums);
#endif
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
    JOIN(vstore, TERMS)(left, 0, others->left[lane]);
    JOIN(vstore, TERMS)(right, 0, others->right[lane]);
    barrier(CLK_LOCAL_MEM_FENCE);
    eight_sums result = {sums};
    ROLLED for (int r = 0; r < 8; r++) {
        const int row = RDNA == 3 ? r * 2 + (lane >= 16) : r + (lane >= 16 ? 8 : 0), column = lane % 16;
        ROLLED for (int term = 0; term < 16; term++) {
            // On RDNA 3 each half of the wave works from its own copy.
            const int first_lane = RDNA == 3 ? lane - column : term / 8 * 16;
            result.at[r] += widened(others->left[first_lane + row][term % TERMS]) *
                            widened(others->right[first_lane + column][term % TERMS]);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return result.whole;
}
#endif

