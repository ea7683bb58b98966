// tensor: NVIDIA's matrix units through inline PTX. Tiles of A and B stream into a ring of STAGES
// buffers, and each warp keeps WARP_M x WARP_N sums.
//
//      global      cp.async      +---------+---------+---------+     mma      +------+------+
//      A and B  ------------->   | stage 0 | stage 1 | stage 2 |  --------->  | warp | warp |  TILE_M
//                                +---------+---------+---------+              +------+------+
//                                                                                 TILE_N
// The instructions give a lane two neighbours in a row, and C is stored by columns. So we compute the
// transpose: the instruction's rows are our n, and its columns our m.
//
// The file for half or for double precision defines the layout of a stage, `sums`, `fragment` and the functions on
// them. The feed moves tiles into the ring.

#if MMA_M == 64
// wgmma runs on while the next step begins, so it holds two stages.
#define COPIES_AHEAD (STAGES - 2)

INLINE void multiply_all(sums *total, feed *from, const uint ring, const int steps, const int warp_m,
                         const int warp_n) {
    uint stage = 0;
    ROLLED for (int step = 0; step < steps; step++) {
        AWAIT_COPIES(COPIES_AHEAD - 1);
        asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
        barrier(CLK_LOCAL_MEM_FENCE);
        start_stage(total, ring + stage, ring + stage + A_BYTES, warp_n);
        copy_next(from, ring);
        AWAIT_STAGES(1);
        stage = stage_after(stage);
    }
    finish_stages(total);
}
#else
#define COPIES_AHEAD (STAGES - 1)
#define SLICES (TILE_K / SLICE_K)
// A step's copies start all at once or, with INTERLEAVE, a few after each slice but the last.
#define COPY_PARTS (SLICES - 1)

// Each fragment is read while the one before it is multiplied, across the barrier too.
INLINE void multiply_all(sums *total, feed *from, const uint ring, const int steps, const int warp_m,
                         const int warp_n) {
    fragment terms[2];
    uint stage = 0;
    if (THROUGH_REGISTERS) start_part(from, ring, TILE_K, from->steps_left > 0, 0, 1);
    AWAIT_COPIES(COPIES_AHEAD - 1);
    barrier(CLK_LOCAL_MEM_FENCE);
    read_fragment(&terms[0], ring, ring + A_BYTES, warp_m, warp_n, 0);

    ROLLED for (int step = 0; step < steps; step++) {
        UNROLLED for (int slice = 0; slice < SLICES; slice++) {
            if (slice == SLICES - 1) {
                AWAIT_COPIES(COPIES_AHEAD - 1);
                barrier(CLK_LOCAL_MEM_FENCE);
                stage = stage_after(stage);
            }
            read_fragment(&terms[(slice + 1) % 2], ring + stage, ring + stage + A_BYTES, warp_m, warp_n,
                          (slice + 1) % SLICES * SLICE_K);
#if THROUGH_REGISTERS
            // The registers are emptied and at once refilled, so that their loads have a whole step to arrive.
            if (slice == SLICES - 2) {
                commit(from, ring);
                start_part(from, ring, TILE_K, from->steps_left > 0, 0, 1);
            }
            multiply(total, &terms[slice % 2]);
#elif INTERLEAVE
            if (slice < COPY_PARTS) start_part(from, ring, TILE_K, from->steps_left > 0, slice, COPY_PARTS);
            multiply(total, &terms[slice % 2]);
            if (slice == SLICES - 2) commit(from, ring);
#else
            multiply(total, &terms[slice % 2]);
            if (slice == 0) copy_next(from, ring);
#endif
        }
    }
}
#endif

typedef struct {
    uint4 ring[(RING_BYTES + RING_ALIGNMENT - 16) / 16];
} local_memory;

INLINE void multiply_tile(const call all, const work mine, const operand left, const operand right,
                          __local local_memory *memory) {
    const uint ring = ((uint)(size_t)memory + RING_ALIGNMENT - 1) & -RING_ALIGNMENT;
    const uint warp = (uint)get_local_id(0) / 32;
    const int warp_n = warp % (TILE_N / WARP_N) * WARP_N, warp_m = warp / (TILE_N / WARP_N) * WARP_M;

    feed from;
    begin_feed(&from, ring, all, mine, left, right);
    ROLLED for (int ahead = 1; ahead < COPIES_AHEAD; ahead++) copy_next(&from, ring);

    sums total = {0};
    multiply_all(&total, &from, ring, mine.steps, warp_m, warp_n);
    write_warp(destination_of(all, mine), &total, ring, warp_m, warp_n);
}
