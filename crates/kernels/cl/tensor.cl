// tensor: NVIDIA's matrix units through inline PTX. Tiles of A and B stream into a ring of STAGES
// buffers by asynchronous copies, and each warp keeps WARP_M x WARP_N sums.
//
//      global      cp.async      +---------+---------+---------+     mma      +------+------+
//      A and B  ------------->   | stage 0 | stage 1 | stage 2 |  --------->  | warp | warp |  TILE_M
//                                +---------+---------+---------+              +------+------+
//                                                                                 TILE_N
// The instructions give a lane two neighbours in a row, and C is stored by columns. So we compute the
// transpose: the instruction's rows are our n, and its columns our m.
//
// The file before this one, for half or for double precision, defines the layout of a stage
// (chunk_address, address_from, TILE_BYTES), `sums`, `fragment` and the functions on them.

#define A_BYTES TILE_BYTES(TILE_M, A_ALONG_K)
#define STAGE_BYTES (A_BYTES + TILE_BYTES(TILE_N, B_ALONG_K))
#define RING_BYTES (STAGES * STAGE_BYTES)

#define COMMIT_COPIES() asm volatile("cp.async.commit_group;" ::: "memory")
#define AWAIT_COPIES(pending) asm volatile("cp.async.wait_group %0;" ::"n"(pending) : "memory")

// Starts copying a tile. Terms from `terms` on are filled with zeros.
INLINE void copy_tile(const uint tile, const __global stored *corner, const uint *offsets, const int terms,
                      const int extent, const bool along_k) {
    const place first = chunk_place(0, extent, along_k);
    const uint first_address = chunk_address(first.x, first.depth, extent, along_k);
    EACH_CHUNK(i, extent) {
        const place at = chunk_place(i, extent, along_k), way = place_for_item(0, i, extent, along_k);
        const uint to = tile + address_from(first_address, way.x, way.depth, extent, along_k);
        const bool wanted = terms == TILE_K || at.depth < terms;
        // The offset is widened here, or the compiler would keep it in two registers.
        if (at.exists) {
            asm volatile("{.reg .u64 from; mad.wide.u32 from, %2, %3, %1;"
                         "cp.async.cg.shared.global [%0], [from], 16, %4;}"
                         :
                         : "r"(to), "l"((ulong)corner), "r"(wanted ? offsets[i] : 0), "n"(16 / CHUNK),
                           "r"(wanted ? 16 : 0)
                         : "memory");
        }
    }
}

// The tiles that are still to be copied, and the stage that takes the next.
typedef struct {
    const __global stored *a, *b;
    size_t a_step, b_step;
    uint a_offsets[CHUNKS(TILE_M)], b_offsets[CHUNKS(TILE_N)];
    int tiles_left;
    uint stage;
} feed;

INLINE uint stage_after(const uint stage) { return stage + STAGE_BYTES == RING_BYTES ? 0 : stage + STAGE_BYTES; }

// Commits a group even when nothing is left, so that the count of pending groups stays regular.
INLINE void copy_next(feed *from, const uint ring) {
    if (from->tiles_left > 0) {
        copy_tile(ring + from->stage, from->a, from->a_offsets, TILE_K, TILE_M, A_ALONG_K);
        copy_tile(ring + from->stage + A_BYTES, from->b, from->b_offsets, TILE_K, TILE_N, B_ALONG_K);
    }
    COMMIT_COPIES();
    from->a += from->a_step;
    from->b += from->b_step;
    from->tiles_left--;
    from->stage = stage_after(from->stage);
}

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
#define SLICES (TILE_K / MMA_K)

// Each fragment is read while the one before it is multiplied, across the barrier too.
INLINE void multiply_all(sums *total, feed *from, const uint ring, const int steps, const int warp_m,
                         const int warp_n) {
    fragment terms[2];
    uint stage = 0;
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
                          (slice + 1) % SLICES * MMA_K);
            multiply(total, &terms[slice % 2]);
            if (slice == 0) copy_next(from, ring);
        }
    }
}
#endif

__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void gemm(const int m, const int n, const int k, const element alpha,
          const __global stored *restrict a, const int offset_a, const int lda,
          const __global stored *restrict b, const int offset_b, const int ldb,
          const element beta, __global output *c, const int offset_c, const int ldc) {
    __local uint4 memory[(RING_BYTES + RING_ALIGNMENT - 16) / 16];
    const uint ring = ((uint)(size_t)memory + RING_ALIGNMENT - 1) & -RING_ALIGNMENT;
    const work mine = this_groups_work(m, n, k);
    const uint warp = (uint)get_local_id(0) / 32;
    const int warp_n = warp % (TILE_N / WARP_N) * WARP_N, warp_m = warp / (TILE_N / WARP_N) * WARP_M;

    // The guarded last tile comes first.
    feed from;
    find_chunks(from.a_offsets, m - mine.row, lda, TILE_M, A_ALONG_K);
    find_chunks(from.b_offsets, n - mine.column, ldb, TILE_N, B_ALONG_K);
    copy_tile(ring, a + offset_a + element_offset(mine.row, mine.last_depth, lda, A_ALONG_K), from.a_offsets,
              mine.last_terms, TILE_M, A_ALONG_K);
    copy_tile(ring + A_BYTES, b + offset_b + element_offset(mine.column, mine.last_depth, ldb, B_ALONG_K),
              from.b_offsets, mine.last_terms, TILE_N, B_ALONG_K);
    COMMIT_COPIES();

    from.a = a + offset_a + element_offset(mine.row, mine.first_depth, lda, A_ALONG_K);
    from.b = b + offset_b + element_offset(mine.column, mine.first_depth, ldb, B_ALONG_K);
    from.a_step = element_offset(0, TILE_K, lda, A_ALONG_K);
    from.b_step = element_offset(0, TILE_K, ldb, B_ALONG_K);
    from.tiles_left = mine.steps - 1;
    from.stage = STAGE_BYTES;
    ROLLED for (int ahead = 1; ahead < COPIES_AHEAD; ahead++) copy_next(&from, ring);

    sums total = {0};
    multiply_all(&total, &from, ring, mine.steps, warp_m, warp_n);
    write_warp(destination_of(mine, m, n, c, offset_c, ldc, alpha, beta), &total, ring, warp_m, warp_n);
}
