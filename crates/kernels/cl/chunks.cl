// Divides the global loads of a tile among the work-items. The tile's sides are powers of two.
//
//   CHUNK   elements in one load from A or B
//
// An operand's tile is `extent` x TILE_K, and is K-major or MN-major. x is the m or n index, and depth the k index.

#define CHUNKS(extent) DIV_CEIL((extent) * TILE_K / CHUNK, GROUP)
// The bound is constant before inlining. Otherwise some compilers keep the loop and spill its arrays.
#define EACH_CHUNK(i, extent) \
    UNROLLED for (int i = 0; i < CHUNKS(TILE_M > TILE_N ? TILE_M : TILE_N); i++) if (i < CHUNKS(extent))

typedef struct {
    int x, depth;
    bool exists;  // a small tile has fewer chunks than the group has items
} place;

// The position in the tile of a work-item's i-th chunk. Consecutive items get consecutive chunks, so loads coalesce.
INLINE place place_for_item(const uint item, const int i, const int extent, const bool k_major) {
    const uint per_line = (k_major ? TILE_K : extent) / CHUNK;
    const int line = item / per_line + i * GROUP / per_line;
    const int within = (item % per_line + i * GROUP % per_line) * CHUNK;
    const uint chunks = extent * TILE_K / CHUNK;
    const place at = {k_major ? line : within, k_major ? within : line, chunks >= GROUP || item < chunks};
    return at;
}

INLINE place chunk_place(const int i, const int extent, const bool k_major) {
    return place_for_item(get_local_id(0), i, extent, k_major);
}

// The offsets of this work-item's chunks from the tile's corner. Rows or columns from `remaining` on are clamped to the
// last valid one, so loads need no bounds check. The epilogue discards their results.
// `block` is the elements in a block of weights, or 1. A k-tile never spans two blocks, so all chunks of a row then get
// the offset of the same block.
INLINE void find_chunks(uint *offsets, const int remaining, const int ld, const int extent, const bool k_major,
                        const int block) {
    const int last = k_major ? remaining - 1 : (remaining - 1) / CHUNK * CHUNK;
    EACH_CHUNK(i, extent) {
        const place at = chunk_place(i, extent, k_major);
        offsets[i] = element_offset(min(at.x, last), at.depth / block, ld, k_major);
    }
}

