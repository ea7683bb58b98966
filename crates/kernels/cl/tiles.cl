// What the work-group kernels share: which tile of C a group owns, which tiles of A and B it reads,
// and where its sums go.
//
//   GROUP                    work-items in a group
//   TILE_M, TILE_N, TILE_K   the tile, in powers of two
//   CHUNK                    elements in one load from A or B
//   BAND                     groups walk down this many tiles before they move right, to share cache lines
//   SPLIT_K                  slices of k, each summed by a group of its own
//
// No load is guarded in m or n: the last row or column stands in for those beyond it, and their sums
// are dropped. Only the last tile along k can be short. It is read first, with guards, so the main
// loop needs none.

typedef struct {
    int row, column;
    int first_depth;  // where the unguarded tiles begin
    int last_depth;   // where the guarded tile begins
    int last_terms;   // terms in the guarded tile; none in an empty slice
    int steps;        // tiles, the guarded one included
} work;

INLINE work this_groups_work(const int m, const int n, const int k) {
    const uint tiles_m = DIV_CEIL(m, TILE_M), tiles_n = DIV_CEIL(n, TILE_N), tiles_k = DIV_CEIL(k, TILE_K);
    const uint group = get_group_id(0), slice = get_group_id(1);
    const uint band = group / (BAND * tiles_n), within = group % (BAND * tiles_n);
    const uint height = min((uint)BAND, tiles_m - band * BAND);
    const int first = tiles_k * slice / SPLIT_K, end = tiles_k * (slice + 1) / SPLIT_K;

    work mine;
    mine.row = (band * BAND + within % height) * TILE_M;
    mine.column = within / height * TILE_N;
    mine.steps = max(end - first, 1);
    mine.first_depth = first * TILE_K;
    mine.last_depth = (first + mine.steps - 1) * TILE_K;
    mine.last_terms = end > first ? k - mine.last_depth : 0;
    return mine;
}

// ---- An operand's tile is `extent` x TILE_K. It is stored along k, or along x (which is m or n). ----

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

INLINE size_t element_offset(const int x, const int depth, const int ld, const bool along_k) {
    return along_k ? (size_t)x * ld + depth : (size_t)depth * ld + x;
}

// The offsets of this work-item's chunks from the tile's corner, of which `remaining` rows or columns exist.
INLINE void find_chunks(uint *offsets, const int remaining, const int ld, const int extent, const bool along_k) {
    const int last = along_k ? remaining - 1 : (remaining - 1) / CHUNK * CHUNK;
    EACH_CHUNK(i, extent) {
        const place at = chunk_place(i, extent, along_k);
        offsets[i] = element_offset(min(at.x, last), at.depth, ld, along_k);
    }
}

// ---- Sums go to C or, with split-K, to this slice's matrix of partial sums. ----

#if SPLIT_K > 1
typedef element output;
#else
typedef stored output;
#endif

typedef struct {
    __global output *corner;
    int ld, rows, columns;
    bool aligned;
    element alpha, beta;
} destination;

INLINE destination destination_of(const work mine, const int m, const int n, __global output *c, const int offset,
                                  const int ld, const element alpha, const element beta) {
    destination to;
    to.corner = c + offset + (get_group_id(1) * n + mine.column) * ld + mine.row;
    to.ld = ld;
    to.rows = m - mine.row;
    to.columns = n - mine.column;
    to.aligned = (offset | ld) % VECTOR == 0;
    to.alpha = alpha;
    to.beta = beta;
    return to;
}

// Whether each vector of sums is one plain store, or none. Partial sums have columns padded to whole vectors.
INLINE bool is_plain(const destination to) {
    return SPLIT_K > 1 || (to.aligned && to.rows % VECTOR == 0 && is_zero(to.beta));
}

INLINE void write_plain(const destination to, const int row, const int column, const vec sums) {
    __global output *address = to.corner + (column * to.ld + row);
#if SPLIT_K > 1
    if (row < to.rows && column < to.columns) *(__global vec *)address = sums;
#else
    if (row < to.rows && column < to.columns) store_aligned(address, scaled(sums, to.alpha));
#endif
}

INLINE void write_sums(const destination to, const int row, const int column, const vec sums) {
#if SPLIT_K > 1
    write_plain(to, row, column, sums);
#else
    if (column >= to.columns) return;
    __global output *address = to.corner + (column * to.ld + row);
    if (to.aligned && row + VECTOR <= to.rows) {
        update_aligned(address, sums, to.alpha, to.beta);
    } else {
        update_rows(address, to.rows - row, sums, to.alpha, to.beta);
    }
#endif
}
