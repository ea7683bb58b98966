// subgroup: for devices with sub-group broadcasts. It uses no local memory. Each lane reads its own rows of A. B's
// block, which all lanes need, is loaded once, distributed over the lanes, and broadcast element by element.
//
//                        ITEM_N
//                       +------+
//                TILE_K | 0123 |       which lane holds an element of B
//                       | 4567 |
//          TILE_K       +------+
//         +------+      +------+
//  lane 0 |------|      |------|       one sub-group: ITEM_M rows for each of its WARP_SIZE lanes
//  lane 1 |------|      |------|
//    ...  +------+      +------+

#if defined(cl_intel_required_subgroup_size)
#define KERNEL_ATTRIBUTES __attribute__((intel_reqd_sub_group_size(WARP_SIZE)))
#elif defined(cl_qcom_reqd_sub_group_size) && WARP_SIZE == 64
#pragma OPENCL EXTENSION cl_qcom_reqd_sub_group_size : enable
#define KERNEL_ATTRIBUTES __attribute__((qcom_reqd_sub_group_size("half")))
#endif
#if defined(cl_khr_subgroups) && !defined(cl_intel_subgroups)
#pragma OPENCL EXTENSION cl_khr_subgroups : enable
#endif

// Elements of B's block in each lane.
#define HELD (TILE_K * ITEM_N / WARP_SIZE)

// Unused, but `gemm.cl` declares one, and a struct cannot be empty.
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

// Offsets of a lane's elements from the start of a k-tile. Rows and columns past the edge are clamped.
typedef struct {
    size_t a[ITEM_M], b[HELD];
} offsets;

// B's block is numbered in storage order, so that its loads coalesce.
#define B_INDEX(column, depth) (B_K_MAJOR ? (column) * TILE_K + (depth) : (depth) * ITEM_N + (column))
#define B_COLUMN(index) (B_K_MAJOR ? (index) / TILE_K : (index) % ITEM_N)
#define B_DEPTH(index) (B_K_MAJOR ? (index) % TILE_K : (index) / ITEM_N)

// One k-tile. k indices from `k_steps` on read as zero.
INLINE void multiply_k_tile(element acc[ITEM_N][ITEM_M], const operand op_a, const operand op_b, const offsets *places,
                            const uint lane, const int depth, const int k_steps) {
    const __global stored *a = address_of(op_a, 0, depth, A_K_MAJOR), *b = address_of(op_b, 0, depth, B_K_MAJOR);
    element held[HELD];
    UNROLLED for (int i = 0; i < HELD; i++) {
        const bool wanted = k_steps == TILE_K || (int)B_DEPTH(i * WARP_SIZE + lane) < k_steps;
        held[i] = wanted ? conjugated(load_element(b + places->b[i]), CONJUGATE_B) : (element)(0);
    }
    UNROLLED for (int d = 0; d < TILE_K; d++) {
        element rows[ITEM_M];
        UNROLLED for (int i = 0; i < ITEM_M; i++) {
            const __global stored *at = a + places->a[i] + element_offset(0, d, op_a.ld, A_K_MAJOR);
            rows[i] = d < k_steps ? conjugated(load_element(at), CONJUGATE_A) : (element)(0);
        }
        UNROLLED for (int j = 0; j < ITEM_N; j++) {
            const element factor = from_lane(held[B_INDEX(j, d) / WARP_SIZE], B_INDEX(j, d) % WARP_SIZE);
            UNROLLED for (int i = 0; i < ITEM_M; i++) acc[j][i] = add_product(rows[i], factor, acc[j][i]);
        }
    }
}

INLINE void multiply_tile(const gemm_args args, const work_tile work, const operand op_a, const operand op_b,
                          __local local_memory *memory) {
    const uint lane = (uint)get_local_id(0) % WARP_SIZE, warp = (uint)get_local_id(0) / WARP_SIZE;
    const int row = warp % WARPS_M * WARP_SIZE * ITEM_M + lane, column = warp / WARPS_M * ITEM_N;
    offsets places;
    UNROLLED for (int i = 0; i < ITEM_M; i++) {
        places.a[i] = element_offset(min(work.row + row + i * WARP_SIZE, args.m - 1), 0, op_a.ld, A_K_MAJOR);
    }
    UNROLLED for (int i = 0; i < HELD; i++) {
        const int index = i * WARP_SIZE + lane, x = min(work.column + column + B_COLUMN(index), args.n - 1);
        places.b[i] = element_offset(x, B_DEPTH(index), op_b.ld, B_K_MAJOR);
    }

    element acc[ITEM_N][ITEM_M];
    UNROLLED for (int j = 0; j < ITEM_N; j++) {
        UNROLLED for (int i = 0; i < ITEM_M; i++) acc[j][i] = (element)(0);
    }
    multiply_k_tile(acc, op_a, op_b, &places, lane, work.last_depth, work.last_k_steps);
    ROLLED for (int depth = work.first_depth; depth < work.last_depth; depth += TILE_K) {
        multiply_k_tile(acc, op_a, op_b, &places, lane, depth, TILE_K);
    }

    const epilogue to = epilogue_of(args, work);
    // The epilogue is much code, so it is compiled once, for column 0, and the other columns shift down to it.
    ROLLED for (int j = 0; j < min(to.columns - column, ITEM_N); j++) {
        UNROLLED for (int i = 0; i < ITEM_M; i++) store_accumulators(to, row + i * WARP_SIZE, column + j, acc[0][i]);
        UNROLLED for (int next = 1; next < ITEM_N; next++) {
            UNROLLED for (int i = 0; i < ITEM_M; i++) acc[next - 1][i] = acc[next][i];
        }
    }
}
