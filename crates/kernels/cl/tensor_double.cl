// The tensor family's instructions for double precision, real and complex (compute capability 8.0 and up).

#define PARTS (COMPLEX ? 2 : 1)
#define RING_ALIGNMENT 16
#define SLICE_K MMA_K

// A tile keeps the layout that it has in global memory. Lines are padded to avoid bank conflicts.
#define PITCH(extent, k_major) ((k_major) ? TILE_K + 4 : (extent) + 4 / PARTS)
#define TILE_BYTES(extent, k_major) (((k_major) ? (extent) : TILE_K) * PITCH(extent, k_major) * 8 * PARTS)

INLINE uint chunk_address(const int x, const int depth, const int extent, const bool k_major) {
    return (k_major ? x * PITCH(extent, k_major) + depth : depth * PITCH(extent, k_major) + x) * 8 * PARTS;
}

INLINE uint address_from(const uint address, const int x, const int depth, const int extent, const bool k_major) {
    return address + chunk_address(x, depth, extent, k_major);
}

// Blocks of 16 of our columns by 8 of our rows, with real and imaginary parts apart.
typedef struct {
    double at[PARTS][WARP_N / 16][WARP_M / 8][4];
} accumulators;

typedef struct {
    double a[PARTS][WARP_M / 8][MMA_K / 4];
    double b[PARTS][WARP_N / 16][MMA_K / 2];
} fragment;

// This lane's element of the 8 x 4 block at (x, depth).
INLINE element read_element(const uint tile, const int x, const int depth, const int extent, const bool k_major) {
    const int lane = (uint)get_local_id(0) % 32;
    return *(const __local element *)(size_t)(tile + chunk_address(x + lane / 4, depth + lane % 4, extent, k_major));
}

#if COMPLEX
#define SPLIT_PARTS(parts, block, index, value) (parts[0][block][index] = (value).x, parts[1][block][index] = (value).y)
#else
#define SPLIT_PARTS(parts, block, index, value) (parts[0][block][index] = (value))
#endif

INLINE void read_fragment(fragment *to, const uint a_tile, const uint b_tile, const int warp_m, const int warp_n,
                          const int depth) {
    UNROLLED for (int i = 0; i < WARP_M / 8; i++) {
        UNROLLED for (int r = 0; r < MMA_K / 4; r++) {
            const element a = read_element(a_tile, warp_m + i * 8, depth + r * 4, TILE_M, A_K_MAJOR);
            SPLIT_PARTS(to->a, i, r, conjugated(a, CONJUGATE_A));
        }
    }
    UNROLLED for (int j = 0; j < WARP_N / 16; j++) {
        UNROLLED for (int r = 0; r < MMA_K / 2; r++) {
            const element b = read_element(b_tile, warp_n + j * 16 + r % 2 * 8, depth + r / 2 * 4, TILE_N, B_K_MAJOR);
            SPLIT_PARTS(to->b, j, r, conjugated(b, CONJUGATE_B));
        }
    }
}

// block (16 x 8) += left (16 x MMA_K) * right (MMA_K x 8)
INLINE void mma(double *block, const double *left, const double *right) {
#if MMA_M == 8
    UNROLLED for (int part = 0; part < 2; part++) {
        asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
                     : "+d"(block[2 * part]), "+d"(block[2 * part + 1])
                     : "d"(left[part]), "d"(right[0]));
    }
#elif MMA_K == 4
    asm volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
                 : "+d"(block[0]), "+d"(block[1]), "+d"(block[2]), "+d"(block[3])
                 : "d"(left[0]), "d"(left[1]), "d"(right[0]));
#elif MMA_K == 8
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
                 "{%0,%1,%2,%3};"
                 : "+d"(block[0]), "+d"(block[1]), "+d"(block[2]), "+d"(block[3])
                 : "d"(left[0]), "d"(left[1]), "d"(left[2]), "d"(left[3]), "d"(right[0]), "d"(right[1]));
#else
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5,%6,%7,%8,%9,%10,%11}, "
                 "{%12,%13,%14,%15}, {%0,%1,%2,%3};"
                 : "+d"(block[0]), "+d"(block[1]), "+d"(block[2]), "+d"(block[3])
                 : "d"(left[0]), "d"(left[1]), "d"(left[2]), "d"(left[3]), "d"(left[4]), "d"(left[5]), "d"(left[6]),
                   "d"(left[7]), "d"(right[0]), "d"(right[1]), "d"(right[2]), "d"(right[3]));
#endif
}

// A complex product is four real ones, of which imaginary times imaginary is subtracted.
INLINE void multiply(accumulators *acc, const fragment *frag) {
    UNROLLED for (int a_part = 0; a_part < PARTS; a_part++) {
        UNROLLED for (int b_part = 0; b_part < PARTS; b_part++) {
            UNROLLED for (int i = 0; i < WARP_M / 8; i++) {
                double a[MMA_K / 4];
                UNROLLED for (int r = 0; r < MMA_K / 4; r++) {
                    a[r] = a_part && b_part ? -frag->a[a_part][i][r] : frag->a[a_part][i][r];
                }
                UNROLLED for (int j = 0; j < WARP_N / 16; j++) {
                    mma(acc->at[a_part ^ b_part][j][i], frag->b[b_part][j], a);
                }
            }
        }
    }
}

// Two rows of a real matrix, or the two parts of one complex element, from the lane's accumulator `r` of block i, j on.
#define ROW_OF(i, r) (warp_m + (i) * 8 + lane % 4 * 2 + (r) % 2)
#define COLUMN_OF(j, r) (warp_n + (j) * 16 + lane / 4 + (r) / 2 * 8)

INLINE void store_warp(epilogue to, accumulators *acc, const uint ring, const int warp_m, const int warp_n) {
    const int lane = (uint)get_local_id(0) % 32;
#if !COMPLEX
    // An activation is much code, so it is compiled once, for the first two accumulators, and the others shift down.
    if (is_fused(to.by)) {
        double *all = (double *)acc;
        ROLLED for (int first = 0; first < WARP_N * WARP_M / 32; first += 2) {
            const int r = first % 4, i = first / 4 % (WARP_M / 8), j = first / 4 / (WARP_M / 8);
            store_accumulators(to, ROW_OF(i, r), COLUMN_OF(j, r), (vec)(all[0], all[1]));
            UNROLLED for (int next = 2; next < WARP_N * WARP_M / 32; next++) all[next - 2] = all[next];
        }
        return;
    }
#endif
    to.by = unfused(to.by);
    UNROLLED for (int j = 0; j < WARP_N / 16; j++) {
        UNROLLED for (int i = 0; i < WARP_M / 8; i++) {
            UNROLLED for (int r = 0; r < 4; r += VECTOR) {
                store_accumulators(to, ROW_OF(i, r), COLUMN_OF(j, r),
                                   (vec)(acc->at[0][j][i][r], acc->at[PARTS - 1][j][i][r + VECTOR - 1]));
            }
        }
    }
}

