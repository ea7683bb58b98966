// Intel's instruction for 8 x WARP_SIZE x 16 halves, where WARP_SIZE is the device's smallest sub-group: 8 or 16.
//
//   left    element r of a lane holds 16 / WARP_SIZE consecutive k steps of row r, in the order of the lanes
//   right   a lane holds all 16 k steps of its column
//   acc     a lane holds the 8 rows of its column
//
// The layout is that of the extension cl_intel_subgroup_matrix_multiply_accumulate.

#define BLOCK_M WARP_SIZE
#define BLOCK_N 8
#define PITCH (TILE_K + 8)
#define K_PER_LANE (16 / WARP_SIZE)

#if WARP_SIZE == 8
// may_alias, because the tiles are written as halves and read here as pairs.
typedef int __attribute__((may_alias)) left_element;
typedef int8 left_fragment;
#else
typedef short left_element;
typedef short8 left_fragment;
#endif
typedef int8 right_fragment;

INLINE left_fragment read_left(const __local ushort *block, const uint lane) {
    const __local left_element *first = (const __local left_element *)block + lane;
    const int row = PITCH / K_PER_LANE;
    return (left_fragment)(first[0], first[row], first[2 * row], first[3 * row], first[4 * row], first[5 * row],
                           first[6 * row], first[7 * row]);
}

INLINE right_fragment read_right(const __local ushort *block, const uint lane) {
    const __local ushort8 *line = (const __local ushort8 *)(block + lane * PITCH);
    return as_int8((ushort16)(line[0], line[1]));
}

INLINE int row_of_accumulator(const int r, const uint lane) { return r; }

// The fragments of all lanes, which the emulation exchanges through local memory.
typedef union {
    left_fragment whole;
    ushort at[8][K_PER_LANE];
} left_elements;

typedef struct {
    left_elements left[WARP_SIZE];
} lanes;

#ifdef cl_intel_subgroup_matrix_multiply_accumulate
#define IS_EMULATED 0
#define KERNEL_ATTRIBUTES __attribute__((intel_reqd_sub_group_size(WARP_SIZE)))

INLINE float8 multiply_block(const left_fragment left, const right_fragment right, const float8 acc, const uint lane,
                             __local lanes *others) {
    return intel_sub_group_f16_f16_matrix_mad_k16(left, right, acc);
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
    const union {
        right_fragment whole;
        ushort at[16];
    } column = {right};
    others->left[lane].whole = left;
    barrier(CLK_LOCAL_MEM_FENCE);
    eight_accumulators result = {acc};
    ROLLED for (int r = 0; r < 8; r++) {
        ROLLED for (int k_step = 0; k_step < 16; k_step++) {
            result.at[r] += f16_widened(others->left[k_step / K_PER_LANE].at[r][k_step % K_PER_LANE]) *
                            f16_widened(column.at[k_step]);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return result.whole;
}
#endif

