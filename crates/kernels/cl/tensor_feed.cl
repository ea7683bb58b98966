// How the tensor family's tiles reach their ring of STAGES buffers: by asynchronous copies or, where the card has none,
// THROUGH_REGISTERS. The file before this one defines the layout of a stage.

// Only a copy of 16 bytes can pass the first-level cache by.
#define CHUNK_BYTES (CHUNK * (int)sizeof(stored))
#if NARROW_LOADS
#define COPY "cp.async.ca.shared.global"
#else
#define COPY "cp.async.cg.shared.global"
#endif

#define A_BYTES TILE_BYTES(TILE_M, A_ALONG_K)
#define STAGE_BYTES (A_BYTES + TILE_BYTES(TILE_N, B_ALONG_K))
#define RING_BYTES (STAGES * STAGE_BYTES)

INLINE uint stage_after(const uint stage) { return stage + STAGE_BYTES == RING_BYTES ? 0 : stage + STAGE_BYTES; }

// The steps that are still to be copied, and the stage that takes the next.
typedef struct {
    const __global stored *a, *b;
    size_t a_step, b_step;
    uint a_offsets[CHUNKS(TILE_M)], b_offsets[CHUNKS(TILE_N)];
    uint4 a_chunks[CHUNKS(TILE_M)], b_chunks[CHUNKS(TILE_N)];
    int steps_left;
    uint stage;
} feed;

// The offset of a chunk beyond the matrix, which is not copied. If the last row stood in for it, the copies of every
// work-group would queue at one line of the cache. Whatever the stage holds there reaches only sums that are dropped.
#define ABSENT 0xffffffffu

INLINE void plan_chunks(uint *offsets, const int remaining, const int ld, const int extent, const bool along_k) {
    EACH_CHUNK(i, extent) {
        const place at = chunk_place(i, extent, along_k);
        offsets[i] = at.exists && at.x < remaining ? (uint)element_offset(at.x, at.depth, ld, along_k) : ABSENT;
    }
}

// Where in a tile this item's i-th chunk goes.
INLINE uint chunk_goal(const int i, const int extent, const bool along_k) {
    const place first = chunk_place(0, extent, along_k), way = place_for_item(0, i, extent, along_k);
    return address_from(chunk_address(first.x, first.depth, extent, along_k), way.x, way.depth, extent, along_k);
}

// Starts the chunks of one of a tile's `parts` on their way, if `is_due`. Terms from `terms` on are filled with zeros.
INLINE void start_chunks(const uint tile, uint4 *chunks, const __global stored *corner, const uint *offsets,
                         const int terms, const bool is_due, const int part, const int parts, const int extent,
                         const bool along_k) {
    EACH_CHUNK(i, extent) {
        const place at = chunk_place(i, extent, along_k);
        const bool wanted = terms == TILE_K || at.depth < terms;
        if (i * parts / CHUNKS(extent) != part) continue;
#if THROUGH_REGISTERS
        if (is_due && offsets[i] != ABSENT) {
            chunks[i] = wanted ? *(const __global uint4 *)(corner + offsets[i]) : (uint4)(0);
        }
#else
        // The offset is widened here, or the compiler would keep it in two registers. A predicate in place of a branch
        // lets the assembler mix the copies with the multiplications.
        asm volatile("{.reg .u64 from; .reg .pred due; setp.ne.u32 due, %5, 0; setp.ne.and.u32 due, %7, 0xffffffff, due;"
                     "mad.wide.u32 from, %2, %3, %1; @due " COPY " [%0], [from], %6, %4;}"
                     :
                     : "r"(tile + chunk_goal(i, extent, along_k)), "l"((ulong)corner), "r"(wanted ? offsets[i] : 0),
                       "n"(CHUNK_BYTES / CHUNK), "r"(wanted ? CHUNK_BYTES : 0), "r"((uint)is_due), "n"(CHUNK_BYTES),
                       "r"(offsets[i])
                     : "memory");
#endif
    }
}

INLINE void start_part(feed *from, const uint ring, const int terms, const bool is_due, const int part, const int parts) {
    const uint tile = ring + from->stage;
    start_chunks(tile, from->a_chunks, from->a, from->a_offsets, terms, is_due, part, parts, TILE_M, A_ALONG_K);
    start_chunks(tile + A_BYTES, from->b_chunks, from->b, from->b_offsets, terms, is_due, part, parts, TILE_N, B_ALONG_K);
}

#if THROUGH_REGISTERS
#define AWAIT_COPIES(pending)

INLINE void store_chunks(const uint tile, const uint4 *chunks, const int extent, const bool along_k) {
    EACH_CHUNK(i, extent) {
        if (!chunk_place(i, extent, along_k).exists) continue;
        asm volatile("st.shared.v4.u32 [%0], {%1,%2,%3,%4};"
                     :
                     : "r"(tile + chunk_goal(i, extent, along_k)), "r"(chunks[i].x), "r"(chunks[i].y),
                       "r"(chunks[i].z), "r"(chunks[i].w)
                     : "memory");
    }
}
#else
#define AWAIT_COPIES(pending) asm volatile("cp.async.wait_group %0;" ::"n"(pending) : "memory")
#endif

// Ends a step's copying, even when nothing was left, so that the count of pending groups stays regular.
INLINE void commit(feed *from, const uint ring) {
#if THROUGH_REGISTERS
    store_chunks(ring + from->stage, from->a_chunks, TILE_M, A_ALONG_K);
    store_chunks(ring + from->stage + A_BYTES, from->b_chunks, TILE_N, B_ALONG_K);
#else
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
    from->a += from->a_step;
    from->b += from->b_step;
    from->steps_left--;
    from->stage = stage_after(from->stage);
}

INLINE void copy_next(feed *from, const uint ring) {
    if (from->steps_left > 0) start_part(from, ring, TILE_K, true, 0, 1);
    commit(from, ring);
}

// Starts the guarded last step, which comes first, and then points at the others.
INLINE void begin_feed(feed *from, const uint ring, const call all, const work mine, const operand left,
                       const operand right) {
    plan_chunks(from->a_offsets, all.m - mine.row, left.ld, TILE_M, A_ALONG_K);
    plan_chunks(from->b_offsets, all.n - mine.column, right.ld, TILE_N, B_ALONG_K);
#if THROUGH_REGISTERS
    EACH_CHUNK(i, TILE_M) from->a_chunks[i] = (uint4)(0);
    EACH_CHUNK(i, TILE_N) from->b_chunks[i] = (uint4)(0);
#endif
    from->a = address_of(left, mine.row, mine.last_depth, A_ALONG_K);
    from->b = address_of(right, mine.column, mine.last_depth, B_ALONG_K);
    from->a_step = element_offset(0, TILE_K, left.ld, A_ALONG_K);
    from->b_step = element_offset(0, TILE_K, right.ld, B_ALONG_K);
    from->steps_left = mine.steps;
    from->stage = 0;
    start_part(from, ring, mine.last_terms, true, 0, 1);
    commit(from, ring);
    from->a = address_of(left, mine.row, mine.first_depth, A_ALONG_K);
    from->b = address_of(right, mine.column, mine.first_depth, B_ALONG_K);
}

