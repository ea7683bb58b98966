// tensor: NVIDIA's tensor cores, through inline PTX. A multistage pipeline streams tiles of A and B into a ring of
// STAGES buffers, and each warp keeps WARP_M x WARP_N accumulators.
//
//      global      cp.async      +---------+---------+---------+     mma      +------+------+
//      A and B  ------------->   | stage 0 | stage 1 | stage 2 |  --------->  | warp | warp |  TILE_M
//                                +---------+---------+---------+              +------+------+
//                                                                                 TILE_N
// The instructions give a lane two adjacent elements of a row, and C is column-major. So the kernel computes C's
// transpose: the instruction's rows are our n, and its columns our m.
//
// `tensor_half.cl` or `tensor_double.cl` defines a stage's layout, `accumulators`, `fragment` and the functions on
// them. `tensor_feed.cl` copies tiles into the ring.

#if MMA_M == 64
// wgmma is still reading one stage when the next iteration begins, so two stages cannot be refilled.
#define COPIES_AHEAD (STAGES - 2)

INLINE void main_loop(accumulators *acc, feed *from, const uint ring, const int k_tiles, const int warp_m,
                      const int warp_n) {
    uint stage = 0;
    ROLLED for (int k_tile = 0; k_tile < k_tiles; k_tile++) {
        AWAIT_COPIES(COPIES_AHEAD - 1);
        asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
        barrier(CLK_LOCAL_MEM_FENCE);
        // A warpgroup multiplies 64 columns of B by all of A's tile.
        const uint a_tile = ring + stage, b_tile = a_tile + A_BYTES + warp_n / 64 * BLOCK_BYTES;
        begin_wgmmas();
        start_wgmmas((float *)acc, WARP_M, b_tile, a_tile, 1);
        commit_wgmmas();
        copy_next(from, ring);
        await_earlier_wgmmas();
        stage = stage_after(stage);
    }
    await_all_wgmmas((float *)acc);
}
#else
#define COPIES_AHEAD (STAGES - 1)
#define SLICES (TILE_K / SLICE_K)
// A k-tile's copies are issued all at once or, with INTERLEAVE, spread over every slice but the last.
#define COPY_PARTS (SLICES - 1)

// The next fragment is read while the current one is multiplied, also across the barrier.
INLINE void main_loop(accumulators *acc, feed *from, const uint ring, const int k_tiles, const int warp_m,
                      const int warp_n) {
    fragment frags[2];
    uint stage = 0;
    if (THROUGH_REGISTERS) start_part(from, ring, TILE_K, from->k_tiles_left > 0, 0, 1);
    AWAIT_COPIES(COPIES_AHEAD - 1);
    barrier(CLK_LOCAL_MEM_FENCE);
    read_fragment(&frags[0], ring, ring + A_BYTES, warp_m, warp_n, 0);

    ROLLED for (int k_tile = 0; k_tile < k_tiles; k_tile++) {
        UNROLLED for (int slice = 0; slice < SLICES; slice++) {
            if (slice == SLICES - 1) {
                AWAIT_COPIES(COPIES_AHEAD - 1);
                barrier(CLK_LOCAL_MEM_FENCE);
                stage = stage_after(stage);
            }
            read_fragment(&frags[(slice + 1) % 2], ring + stage, ring + stage + A_BYTES, warp_m, warp_n,
                          (slice + 1) % SLICES * SLICE_K);
#if THROUGH_REGISTERS
            // The registers are stored and at once reloaded, so that each global load has a whole iteration to
            // complete.
            if (slice == SLICES - 2) {
                commit(from, ring);
                start_part(from, ring, TILE_K, from->k_tiles_left > 0, 0, 1);
            }
            multiply(acc, &frags[slice % 2]);
#elif INTERLEAVE
            if (slice < COPY_PARTS) start_part(from, ring, TILE_K, from->k_tiles_left > 0, slice, COPY_PARTS);
            multiply(acc, &frags[slice % 2]);
            if (slice == SLICES - 2) commit(from, ring);
#else
            multiply(acc, &frags[slice % 2]);
            if (slice == 0) copy_next(from, ring);
#endif
        }
    }
}
#endif

typedef struct {
    uint4 ring[(RING_BYTES + RING_ALIGNMENT - 16) / 16];
} local_memory;

INLINE void multiply_tile(const gemm_args args, const work_tile work, const operand op_a, const operand op_b,
                          __local local_memory *memory) {
    const uint ring = ((uint)(size_t)memory + RING_ALIGNMENT - 1) & -RING_ALIGNMENT;
    const uint warp = (uint)get_local_id(0) / 32;
    const int warp_n = warp % (TILE_N / WARP_N) * WARP_N, warp_m = warp / (TILE_N / WARP_N) * WARP_M;

    feed from;
    begin_feed(&from, ring, args, work, op_a, op_b);
    ROLLED for (int ahead = 1; ahead < COPIES_AHEAD; ahead++) copy_next(&from, ring);

    accumulators acc = {0};
    main_loop(&acc, &from, ring, work.k_tiles, warp_m, warp_n);
    store_warp(epilogue_of(args, work), &acc, ring, warp_m, warp_n);
}
