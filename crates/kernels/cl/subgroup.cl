// subgroup: for devices whose sub-groups exchange registers. It uses no local memory. Each lane reads its own rows of
// A. The block of B that all lanes need is read once, spread over them, and each element is broadcast in its turn.
//
//                        ITEM_N
//                       +------+
//                TILE_K | 0123 |       which lane holds an element of B
//                       | 4567 |
//          TILE_K       +------+
//         +------+      +------+
//  lane 0 |------|      |------|       one sub-group: ITEM_M rows for each of its WAVE lanes
//  lane 1 |------|      |------|
//    ...  +------+      +------+

#if defined(cl_intel_required_subgroup_size)
#define KERNEL_ATTRIBUTES __attribute__((intel_reqd_sub_group_size(WAVE)))
#elif defined(cl_qcom_reqd_sub_group_size) && WAVE == 64
#pragma OPENCL EXTENSION cl_qcom_reqd_sub_group_size : enable
#define KERNEL_ATTRIBUTES __attribute__((qcom_reqd_sub_group_size("half")))
#endif
#if defined(cl_khr_subgroups) && !defined(cl_intel_subgroups)
#pragma OPENCL EXTENSION cl_khr_subgroups : enable
#endif

// Elements of B's block in each lane.
#define HELD (TILE_K * ITEM_N / WAVE)

// The kernel must declare something.
typedef struct {
    int unused;
} local_memory;

INLINE element from_lane(const element x, const uint lane) {
#if COMPLEX
    return (element)(sub_group_broadcast(x.x, lane), sub_group_broadcast(x.y, lane));
#else
    return sub_group_broadcast(x, lane);
#endif
}

// Where a lane's elements lie from the step's first term. The last row or column stands in for those beyond it.
typedef struct {
    size_t a[ITEM_M], b[HELD];
} offsets;

// B's block is numbered in the order in which it is stored, so that neighbouring lanes read neighbouring addresses.
#define B_INDEX(column, depth) (B_ALONG_K ? (column) * TILE_K + (depth) : (depth) * ITEM_N + (column))
#define B_COLUMN(index) (B_ALONG_K ? (index) / TILE_K : (index) % ITEM_N)
#define B_DEPTH(index) (B_ALONG_K ? (index) % TILE_K : (index) / ITEM_N)

// Terms from `terms` on read as zero.
INLINE void add_step(element sums[ITEM_N][ITEM_M], const operand left, const operand right, const offsets *mine,
                     const uint lane, const int depth, const int terms) {
    const __global stored *a = address_of(left, 0, depth, A_ALONG_K), *b = address_of(right, 0, depth, B_ALONG_K);
    element held[HELD];
    UNROLLED for (int i = 0; i < HELD; i++) {
        const bool wanted = terms == TILE_K || (int)B_DEPTH(i * WAVE + lane) < terms;
        held[i] = wanted ? conjugated(load_element(b + mine->b[i]), CONJUGATE_B) : (element)(0);
    }
    UNROLLED for (int d = 0; d < TILE_K; d++) {
        element rows[ITEM_M];
        UNROLLED for (int i = 0; i < ITEM_M; i++) {
            const __global stored *at = a + mine->a[i] + element_offset(0, d, left.ld, A_ALONG_K);
            rows[i] = d < terms ? conjugated(load_element(at), CONJUGATE_A) : (element)(0);
        }
        UNROLLED for (int j = 0; j < ITEM_N; j++) {
            const element factor = from_lane(held[B_INDEX(j, d) / WAVE], B_INDEX(j, d) % WAVE);
            UNROLLED for (int i = 0; i < ITEM_M; i++) sums[j][i] = add_product(rows[i], factor, sums[j][i]);
        }
    }
}

INLINE void multiply_tile(const call all, const work mine, const operand left, const operand right,
                          __local local_memory *memory) {
    const uint lane = (uint)get_local_id(0) % WAVE, wave = (uint)get_local_id(0) / WAVE;
    const int row = wave % WAVES_M * WAVE * ITEM_M + lane, column = wave / WAVES_M * ITEM_N;
    offsets places;
    UNROLLED for (int i = 0; i < ITEM_M; i++) {
        places.a[i] = element_offset(min(mine.row + row + i * WAVE, all.m - 1), 0, left.ld, A_ALONG_K);
    }
    UNROLLED for (int i = 0; i < HELD; i++) {
        const int index = i * WAVE + lane, x = min(mine.column + column + B_COLUMN(index), all.n - 1);
        places.b[i] = element_offset(x, B_DEPTH(index), right.ld, B_ALONG_K);
    }

    element sums[ITEM_N][ITEM_M];
    UNROLLED for (int j = 0; j < ITEM_N; j++) {
        UNROLLED for (int i = 0; i < ITEM_M; i++) sums[j][i] = (element)(0);
    }
    add_step(sums, left, right, &places, lane, mine.last_depth, mine.last_terms);
    ROLLED for (int depth = mine.first_depth; depth < mine.last_depth; depth += TILE_K) {
        add_step(sums, left, right, &places, lane, depth, TILE_K);
    }

    const destination to = destination_of(all, mine);
    // A store is long, so it is compiled for one column, and the others move up in turn.
    ROLLED for (int j = 0; j < min(to.columns - column, ITEM_N); j++) {
        UNROLLED for (int i = 0; i < ITEM_M; i++) write_sums(to, row + i * WAVE, column + j, sums[0][i]);
        UNROLLED for (int next = 1; next < ITEM_N; next++) {
            UNROLLED for (int i = 0; i < ITEM_M; i++) sums[next - 1][i] = sums[next][i];
        }
    }
}
