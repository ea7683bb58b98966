// The tensor family's instructions for half precision (compute capability 7.5 and up) and bfloat16 (8.0 and up).
// Only 9.0 has wgmma.

// A tile is stored as [x][depth], or as [depth][x] for each 64 x. In each line of 128 bytes, the index of a 16-byte
// chunk is XORed with the line's number. This is wgmma's 128-byte swizzle, and it also frees ldmatrix of bank
// conflicts.
#define RING_ALIGNMENT (MMA_M == 64 ? 1024 : 128)
#define TILE_BYTES(extent, k_major) ((extent) * TILE_K * 2)
#define SLICE_K 16

INLINE uint chunk_address(const uint x, const uint depth, const int extent, const bool k_major) {
    const uint width = extent < 64 ? extent : 64;
    const uint byte = 2 * (k_major ? x * TILE_K + depth : (x / width * TILE_K + depth) * width + x % width);
    return byte ^ byte / 128 % 8 * 16;
}

// The swizzled address of the chunk at (x, depth) relative to the one at `address`. The two offsets must have no bits
// in common. Most of the displacement then becomes an immediate in the instruction, which saves a register.
INLINE uint address_from(const uint address, const uint x, const uint depth, const int extent, const bool k_major) {
    const uint displacement = chunk_address(x, depth, extent, k_major);
    return (address ^ displacement % 128) + displacement / 128 * 128;
}

// Blocks of 16 of our columns by 8 of our rows.
typedef struct {
    float at[WARP_N / 16][WARP_M / 8][4];
} accumulators;

#if MMA_M != 64
// Blocks of 16 x by 16 k steps, each as four matrices of 8 x 8. `mma` takes each operand from consecutive registers, so
// those of `a` are ordered along k first and those of `b` along x. Any other order costs register moves.
typedef struct {
    uint a[WARP_M / 16][4], b[WARP_N / 16][4];
} fragment;

INLINE void read_block(uint *to, const uint tile, const int warp_x, const int x, const int depth, const int extent,
                       const bool k_major, const bool k_first) {
    const uint lane = (uint)get_local_id(0) % 32, matrix = lane / 8;
    const uint lane_x = (k_first ? matrix / 2 : matrix % 2) * 8 + (k_major ? lane % 8 : 0);
    const uint lane_depth = (k_first ? matrix % 2 : matrix / 2) * 8 + (k_major ? 0 : lane % 8);
    const uint first = chunk_address(warp_x + lane_x, lane_depth, extent, k_major);
    const uint line = tile + address_from(first, x, depth, extent, k_major);
    if (k_major) {
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                     : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3]) : "r"(line) : "memory");
    } else {
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
                     : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3]) : "r"(line) : "memory");
    }
}

INLINE void read_fragment(fragment *to, const uint a_tile, const uint b_tile, const int warp_m, const int warp_n,
                          const int depth) {
    UNROLLED for (int i = 0; i < WARP_M / 16; i++) {
        read_block(to->a[i], a_tile, warp_m, i * 16, depth, TILE_M, A_K_MAJOR, true);
    }
    UNROLLED for (int j = 0; j < WARP_N / 16; j++) {
        read_block(to->b[j], b_tile, warp_n, j * 16, depth, TILE_N, B_K_MAJOR, false);
    }
}

INLINE void mma(float *block, const uint *left, const uint *right) {
#if MMA_K == 8
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
                 : "+f"(block[0]), "+f"(block[1]), "+f"(block[2]), "+f"(block[3])
                 : "r"(left[0]), "r"(left[1]), "r"(right[0]));
#else
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." PTX_TYPE "." PTX_TYPE ".f32 "
                 "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
                 : "+f"(block[0]), "+f"(block[1]), "+f"(block[2]), "+f"(block[3])
                 : "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3]), "r"(right[0]), "r"(right[1]));
#endif
}

// Serpentine order, so that consecutive instructions share an operand.
INLINE void multiply(accumulators *acc, const fragment *frag) {
    UNROLLED for (int part = 0; part < SLICE_K / MMA_K; part++) {
        UNROLLED for (int j = 0; j < WARP_N / 16; j++) {
            UNROLLED for (int step = 0; step < WARP_M / 8; step++) {
                const int i = j % 2 ? WARP_M / 8 - 1 - step : step;
                mma(acc->at[j][i], frag->b[j] + 2 * part, frag->a[i / 2] + i % 2 * 2 + part);
            }
        }
    }
}
#endif

// The epilogue. A lane holds pairs of accumulators, which would give 4-byte stores. So each warp stages a strip of 16
// columns in the idle ring, and stores it coalesced: STRIP rows of floats, or twice as many of halves.
#define STRIP (WARP_M < 64 ? WARP_M : 64)
#define STRIP_PITCH (STRIP + 8)
#define HALF_STRIP (WARP_M < 128 ? WARP_M : 128)
#define HALF_PITCH (HALF_STRIP + 8)
#define IN_PAIRS _Pragma("unroll 2")

// Stores a strip of halves, `width` for each lane at a time.
INLINE void store_strip(const epilogue to, const __local ushort *strip, const int first_row, const int first_column,
                        const int width, const int pass) {
    const uint index = (pass * 32 + (uint)get_local_id(0) % 32) * width;
    const int row = first_row + index % HALF_STRIP, column = first_column + index / HALF_STRIP;
    if (row >= to.rows || column >= to.columns) return;
    const __local ushort *from = strip + index / HALF_STRIP * HALF_PITCH + index % HALF_STRIP;
    __global stored *address = to.corner + (column * to.ld + row);
    if (width == 8) *(__global uint4 *)address = *(const __local uint4 *)from;
    if (width == 4) *(__global uint2 *)address = *(const __local uint2 *)from;
    if (width == 2) *(__global uint *)address = *(const __local uint *)from;
    if (width == 1) *address = *from;
}

// With beta 0 and nothing fused, the accumulators are finished and converted before they are staged.
INLINE void store_halves(const epilogue to, const accumulators *acc, __local ushort *strip, const int warp_m,
                         const int warp_n) {
    const uint lane = (uint)get_local_id(0) % 32, bits = (uint)(size_t)to.corner / 2 | to.ld | to.rows;
    UNROLLED for (int j = 0; j < WARP_N / 16; j++) {
        UNROLLED for (int first = 0; first < WARP_M; first += HALF_STRIP) {
            UNROLLED for (int i = 0; i < HALF_STRIP / 8; i += 2) {
                const float *one = acc->at[j][first / 8 + i], *next = acc->at[j][first / 8 + i + 1];
                const vec both = (vec)(one[0], one[1], one[2], one[3], next[0], next[1], next[2], next[3]);
                const uint4 pairs = packed_pairs(finished(only_alpha(to.by), both, (vec)(0), (vec)(0)));
                __local uint *pair = (__local uint *)(strip + lane / 4 * HALF_PITCH + i * 8 + lane % 4 * 2);
                pair[0] = pairs.x;
                pair[4 * HALF_PITCH] = pairs.y;
                pair[4] = pairs.z;
                pair[4 * HALF_PITCH + 4] = pairs.w;
            }
            SYNC_WARP();
            const int row = warp_m + first, column = warp_n + j * 16;
            if (bits % 8 == 0) {
                UNROLLED for (int pass = 0; pass < HALF_STRIP / 16; pass++) {
                    store_strip(to, strip, row, column, 8, pass);
                }
            } else if (bits % 4 == 0) {
                IN_PAIRS for (int pass = 0; pass < HALF_STRIP / 8; pass++) store_strip(to, strip, row, column, 4, pass);
            } else if (bits % 2 == 0) {
                IN_PAIRS for (int pass = 0; pass < HALF_STRIP / 4; pass++) store_strip(to, strip, row, column, 2, pass);
            } else {
                IN_PAIRS for (int pass = 0; pass < HALF_STRIP / 2; pass++) store_strip(to, strip, row, column, 1, pass);
            }
            SYNC_WARP();
        }
    }
}

INLINE void store_floats(const epilogue to, const accumulators *acc, __local float *strip, const int warp_m,
                         const int warp_n) {
    const uint lane = (uint)get_local_id(0) % 32;
    UNROLLED for (int j = 0; j < WARP_N / 16; j++) {
        UNROLLED for (int first = 0; first < WARP_M; first += STRIP) {
            UNROLLED for (int i = 0; i < STRIP / 8; i++) {
                const float *block = acc->at[j][first / 8 + i];
                __local float *pair = strip + lane / 4 * STRIP_PITCH + i * 8 + lane % 4 * 2;
                *(__local float2 *)pair = (float2)(block[0], block[1]);
                *(__local float2 *)(pair + 8 * STRIP_PITCH) = (float2)(block[2], block[3]);
            }
            SYNC_WARP();
            ROLLED for (int pass = 0; pass < STRIP / 16; pass++) {
                const uint index = (pass * 32 + lane) * 8, row = index % STRIP, column = index / STRIP;
                const __local float4 *from = (const __local float4 *)(strip + column * STRIP_PITCH + row);
                store_accumulators(to, warp_m + first + row, warp_n + j * 16 + column, (vec)(from[0], from[1]));
            }
            SYNC_WARP();
        }
    }
}

// Partial sums need no staging, as the four lanes of a column fill a 32-byte sector.
INLINE void store_partial(const epilogue to, const accumulators *acc, const int warp_m, const int warp_n) {
    const uint lane = (uint)get_local_id(0) % 32;
    UNROLLED for (int j = 0; j < WARP_N / 8; j++) {
        const int column = warp_n + j * 8 + lane / 4;
        __global float *line = to.partial + (column * TILE_M + warp_m + lane % 4 * 2);
        UNROLLED for (int i = 0; i < WARP_M / 8; i++) {
            const float *block = acc->at[j / 2][i] + j % 2 * 2;
            if (column < to.columns && warp_m + i * 8 < to.rows) {
                *(__global float2 *)(line + i * 8) = (float2)(block[0], block[1]);
            }
        }
    }
}

INLINE void store_warp(const epilogue to, const accumulators *acc, const uint ring, const int warp_m,
                       const int warp_n) {
    __local float *strip = (__local float *)(size_t)ring + (uint)get_local_id(0) / 32 * 16 * STRIP_PITCH;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (to.is_partial) {
        store_partial(to, acc, warp_m, warp_n);
    } else if (is_zero(to.by.beta) && !is_fused(to.by)) {
        store_halves(to, acc, (__local ushort *)strip, warp_m, warp_n);
    } else {
        store_floats(to, acc, strip, warp_m, warp_n);
    }
}

