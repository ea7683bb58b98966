// AMD's instruction for 16 x 16 x 16 halves, in wave32 mode.
//
//              a lane's part of each operand                     accumulator r of a lane
//   RDNA 3     all 16 k steps of line lane % 16                  row 2 r + lane / 16,   column lane % 16
//   RDNA 4     8 k steps of line lane % 16, from 8 (lane / 16)   row r + 8 (lane / 16), column lane % 16
//
// A line is a row of the left operand, or a column of the right. The layouts are those of AMD's Matrix Instruction
// Calculator (RDNA 3) and of its Composable Kernel library (both).

#define WARP_SIZE 32
#define BLOCK_M 16
#define BLOCK_N 16
#define PITCH (TILE_K + 8)

#if RDNA == 3
#define K_PER_LANE 16
#else
#define K_PER_LANE 8
#endif
typedef JOIN(ushort, K_PER_LANE) left_fragment, right_fragment;

INLINE left_fragment read_left(const __local ushort *block, const uint lane) {
    const __local ushort8 *line = (const __local ushort8 *)(block + lane % 16 * PITCH);
#if RDNA == 3
    return (ushort16)(line[0], line[1]);
#else
    return line[lane / 16];
#endif
}

#define read_right read_left

INLINE int row_of_accumulator(const int r, const uint lane) {
    return RDNA == 3 ? 2 * r + lane / 16 : r + lane / 16 * 8;
}

// The fragments of all lanes, which the emulation exchanges through local memory.
typedef struct {
    ushort left[WARP_SIZE][K_PER_LANE], right[WARP_SIZE][K_PER_LANE];
} lanes;

#ifdef __AMDGCN__
#define IS_EMULATED 0
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

INLINE float8 multiply_block(const left_fragment left, const right_fragment right, const float8 acc, const uint lane,
                             __local lanes *others) {
#if RDNA == 3
    return __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(as_half16(left), as_half16(right), acc);
#else
    return __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(as_half8(left), as_half8(right), acc);
#endif
}
#else
#define IS_EMULATED 1

typedef union {
    float8 whole;
    float at[8];
} eight_accumulators;

// Emulates the instruction in plain OpenCL, so that the rest of the kernel can be tested on any device.
INLINE float8 multiply_block(const left_fragment left, const right_fragment right, const float8 acc, const uint lane,
                             __local lanes *others) {
    JOIN(vstore, K_PER_LANE)(left, 0, others->left[lane]);
    JOIN(vstore, K_PER_LANE)(right, 0, others->right[lane]);
    barrier(CLK_LOCAL_MEM_FENCE);
    eight_accumulators result = {acc};
    ROLLED for (int r = 0; r < 8; r++) {
        const int row = RDNA == 3 ? r * 2 + (lane >= 16) : r + (lane >= 16 ? 8 : 0), column = lane % 16;
        ROLLED for (int k_step = 0; k_step < 16; k_step++) {
            // On RDNA 3, each half of the warp has its own copy of the operands.
            const int first_lane = RDNA == 3 ? lane - column : k_step / 8 * 16;
            result.at[r] += f16_widened(others->left[first_lane + row][k_step % K_PER_LANE]) *
                            f16_widened(others->right[first_lane + column][k_step % K_PER_LANE]);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return result.whole;
}
#endif

