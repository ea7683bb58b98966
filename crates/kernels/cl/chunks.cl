// How the items of a work-group share the loading of a tile, whose sides are powers of two.
//
//   CHUNK   elements in one load from A or B
//
// An operand's tile is `extent` x TILE_K. It is stored along k, or along x (which is m or n).

#define CHUNKS(extent) DIV_CEIL((extent) * TILE_K / CHUNK, GROUP)
// The bound is a constant even before inlining, or a compiler may keep the loop and move its arrays to memory.
#define EACH_CHUNK(i, extent) \
    UNROLLED for (int i = 0; i < CHUNKS(TILE_M > TILE_N ? TILE_M : TILE_N); i++) if (i < CHUNKS(extent))

typedef struct {
    int x, depth;
    bool exists;  // a small tile has fewer chunks than the group has items
} place;

// Where in the tile a work-item's i-th chunk lies. Neighbours read neighbouring addresses.
INLINE place place_for_item(const uint item, const int i, const int extent, const bool along_k) {
    const uint per_line = (along_k ? TILE_K : extent) / CHUNK;
    const int line = item / per_line + i * GROUP / per_line;
    const int within = (item % per_line + i * GROUP % per_line) * CHUNK;
    const uint chunks = extent * TILE_K / CHUNK;
    const place at = {along_k ? line : within, along_k ? within : line, chunks >= GROUP || item < chunks};
    return at;
}

INLINE place chunk_place(const int i, const int extent, const bool along_k) {
    return place_for_item(get_local_id(0), i, extent, along_k);
}

// The offsets of this work-item's chunks from the tile's corner, of which `remaining` rows or columns exist.
// So that no load needs a guard, the last of those stands in for any beyond it, whose sums are dropped.
INLINE void find_chunks(uint *offsets, const int remaining, const int ld, const int extent, const bool along_k) {
    const int last = along_k ? remaining - 1 : (remaining - 1) / CHUNK * CHUNK;
    EACH_CHUNK(i, extent) {
        const place at = chunk_place(i, extent, along_k);
        offsets[i] = element_offset(min(at.x, last), at.depth, ld, along_k);
    }
}

