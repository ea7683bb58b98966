// The tensor family's global-to-local pipeline: `cp.async` into a ring of STAGES buffers or, on cards without it,
// THROUGH_REGISTERS. The preceding file defines a stage's layout.

// `cp.async.cg` bypasses L1, but exists only for 16 bytes.
#define CHUNK_BYTES (CHUNK * (int)sizeof(stored))
#if NARROW_LOADS
#define COPY "cp.async.ca.shared.global"
#else
#define COPY "cp.async.cg.shared.global"
#endif

#define A_BYTES TILE_BYTES(TILE_M, A_K_MAJOR)
#define STAGE_BYTES (A_BYTES + TILE_BYTES(TILE_N, B_K_MAJOR))
#define RING_BYTES (STAGES * STAGE_BYTES)

INLINE uint stage_after(const uint stage) { return stage + STAGE_BYTES == RING_BYTES ? 0 : stage + STAGE_BYTES; }

// The k-tiles that are still to be copied, and the stage that takes the next.
typedef struct {
    const __global stored *a, *b;
    size_t a_step, b_step;
    uint a_offsets[CHUNKS(TILE_M)], b_offsets[CHUNKS(TILE_N)];
    uint4 a_chunks[CHUNKS(TILE_M)], b_chunks[CHUNKS(TILE_N)];
    int k_tiles_left;
    uint stage;
} feed;

// Marks a chunk outside the matrix, which is not copied. Clamping it to the last row would make every work-group
// contend for one cache line. The stale data in its place only affects accumulators that the epilogue discards.
#define ABSENT 0xffffffffu

INLINE void plan_chunks(uint *offsets, const int remaining, const int ld, const int extent, const bool k_major) {
    EACH_CHUNK(i, extent) {
        const place at = chunk_place(i, extent, k_major);
        offsets[i] = at.exists && at.x < remaining ? (uint)element_offset(at.x, at.depth, ld, k_major) : ABSENT;
    }
}

// Where in a tile this item's i-th chunk goes.
INLINE uint chunk_destination(const int i, const int extent, const bool k_major) {
    const place first = chunk_place(0, extent, k_major), shift = place_for_item(0, i, extent, k_major);
    return address_from(chunk_address(first.x, first.depth, extent, k_major), shift.x, shift.depth, extent, k_major);
}

// Issues the copies for one of a tile's `parts`, if `is_due`. k indices from `k_steps` on are filled with zeros.
INLINE void start_chunks(const uint tile, uint4 *chunks, const __global stored *corner, const uint *offsets,
                         const int k_steps, const bool is_due, const int part, const int parts, const int extent,
                         const bool k_major) {
    EACH_CHUNK(i, extent) {
        const place at = chunk_place(i, extent, k_major);
        const bool wanted = k_steps == TILE_K || at.depth < k_steps;
        if (i * parts / CHUNKS(extent) != part) continue;
#if THROUGH_REGISTERS
        if (is_due && offsets[i] != ABSENT) {
            chunks[i] = wanted ? *(const __global uint4 *)(corner + offsets[i]) : (uint4)(0);
        }
#else
        // The offset is widened here, or the compiler would keep it in two registers. A predicate in place of a branch
        // lets the assembler mix the copies with the multiplications.
        asm volatile("{.reg .u64 from; .reg .pred due; setp.ne.u32 due, %5, 0;"
                     "setp.ne.and.u32 due, %7, 0xffffffff, due;"
                     "mad.wide.u32 from, %2, %3, %1; @due " COPY " [%0], [from], %6, %4;}"
                     :
                     : "r"(tile + chunk_destination(i, extent, k_major)), "l"((ulong)corner),
                       "r"(wanted ? offsets[i] : 0), "n"(CHUNK_BYTES / CHUNK), "r"(wanted ? CHUNK_BYTES : 0),
                       "r"((uint)is_due), "n"(CHUNK_BYTES), "r"(offsets[i])
                     : "memory");
#endif
    }
}

INLINE void start_part(feed *from, const uint ring, const int k_steps, const bool is_due, const int part,
                       const int parts) {
    const uint tile = ring + from->stage;
    start_chunks(tile, from->a_chunks, from->a, from->a_offsets, k_steps, is_due, part, parts, TILE_M, A_K_MAJOR);
    start_chunks(tile + A_BYTES, from->b_chunks, from->b, from->b_offsets, k_steps, is_due, part, parts, TILE_N,
                 B_K_MAJOR);
}

#if THROUGH_REGISTERS
#define AWAIT_COPIES(pending)

INLINE void store_chunks(const uint tile, const uint4 *chunks, const int extent, const bool k_major) {
    EACH_CHUNK(i, extent) {
        if (!chunk_place(i, extent, k_major).exists) continue;
        asm volatile("st.shared.v4.u32 [%0], {%1,%2,%3,%4};"
                     :
                     : "r"(tile + chunk_destination(i, extent, k_major)), "r"(chunks[i].x), "r"(chunks[i].y),
                       "r"(chunks[i].z), "r"(chunks[i].w)
                     : "memory");
    }
}
#else
#define AWAIT_COPIES(pending) asm volatile("cp.async.wait_group %0;" ::"n"(pending) : "memory")
#endif

// Commits a k-tile's copies. It commits an empty group past the last k-tile, so that the number of pending groups to
// wait for is constant.
INLINE void commit(feed *from, const uint ring) {
#if THROUGH_REGISTERS
    store_chunks(ring + from->stage, from->a_chunks, TILE_M, A_K_MAJOR);
    store_chunks(ring + from->stage + A_BYTES, from->b_chunks, TILE_N, B_K_MAJOR);
#else
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
    from->a += from->a_step;
    from->b += from->b_step;
    from->k_tiles_left--;
    from->stage = stage_after(from->stage);
}

INLINE void copy_next(feed *from, const uint ring) {
    if (from->k_tiles_left > 0) start_part(from, ring, TILE_K, true, 0, 1);
    commit(from, ring);
}

// Prologue: issues the last k-tile, the only one that needs bounds checks, and then points at the first.
INLINE void begin_feed(feed *from, const uint ring, const gemm_args args, const work_tile work, const operand op_a,
                       const operand op_b) {
    plan_chunks(from->a_offsets, args.m - work.row, op_a.ld, TILE_M, A_K_MAJOR);
    plan_chunks(from->b_offsets, args.n - work.column, op_b.ld, TILE_N, B_K_MAJOR);
#if THROUGH_REGISTERS
    EACH_CHUNK(i, TILE_M) from->a_chunks[i] = (uint4)(0);
    EACH_CHUNK(i, TILE_N) from->b_chunks[i] = (uint4)(0);
#endif
    from->a = address_of(op_a, work.row, work.last_depth, A_K_MAJOR);
    from->b = address_of(op_b, work.column, work.last_depth, B_K_MAJOR);
    from->a_step = element_offset(0, TILE_K, op_a.ld, A_K_MAJOR);
    from->b_step = element_offset(0, TILE_K, op_b.ld, B_K_MAJOR);
    from->k_tiles_left = work.k_tiles;
    from->stage = 0;
    start_part(from, ring, work.last_k_steps, true, 0, 1);
    commit(from, ring);
    from->a = address_of(op_a, work.row, work.first_depth, A_K_MAJOR);
    from->b = address_of(op_b, work.column, work.first_depth, B_K_MAJOR);
}

