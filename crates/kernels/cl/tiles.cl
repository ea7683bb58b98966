// What the kernels share whose work-groups each own a tile of C: which tile that is, which terms of its sums, and
// where they go.
//
//   GROUP                    work-items in a group
//   TILE_M, TILE_N, TILE_K   the tile, and the terms of one step
//   BAND                     groups walk down this many tiles before they move right, to share cache lines
//
// The tiles of a whole batch are numbered in one row. The first `whole_tiles` are one job each. Each of the others is
// `slices` jobs, whose partial sums a second launch adds up.
//
//      jobs:  | tile 0 | tile 1 | ... | whole_tiles - 1 |  slice 0 of the rest  |  slice 1 of the rest  | ...
//
// Only a job's last step can be short. Kernels take it first, with guards, so that their main loop needs none.

typedef struct {
    int m, n, k, batch, whole_tiles, slices;
    const __global int *list;
    element alpha, beta;
    __global stored *c;
    int offset_c, ldc, stride_c;
    __global element *partial_sums;
} call;

typedef struct {
    uint product;
    int row, column;
    int partial;      // which tile of partial sums it writes, or -1 for C
    int first_depth;  // where the unguarded steps begin
    int last_depth;   // where the guarded step begins
    int last_terms;   // terms in the guarded step, or more; none in an empty slice
    int steps;        // the guarded one included
} work;

INLINE uint tile_count(const call all) { return DIV_CEIL(all.m, TILE_M) * DIV_CEIL(all.n, TILE_N) * all.batch; }

INLINE uint job_count(const call all) { return all.whole_tiles + (tile_count(all) - all.whole_tiles) * all.slices; }

INLINE work work_of(const call all, const uint job) {
    const uint tiles_m = DIV_CEIL(all.m, TILE_M), tiles_n = DIV_CEIL(all.n, TILE_N), tiles_k = DIV_CEIL(all.k, TILE_K);
    work mine;
    uint tile = job, first = 0, steps = tiles_k;
    mine.partial = -1;
    if (job >= all.whole_tiles) {
        const uint rest = tile_count(all) - all.whole_tiles, slice = (job - all.whole_tiles) / rest;
        const uint each = tiles_k / all.slices, longer = tiles_k % all.slices;
        mine.partial = job - all.whole_tiles;
        tile = job - slice * rest;
        first = slice * each + min(slice, longer);
        steps = each + (slice < longer);
    }
    mine.product = all.batch == 1 ? 0 : tile / (tiles_m * tiles_n);
    tile -= mine.product * tiles_m * tiles_n;

    const uint band = tile / (BAND * tiles_n), within = tile % (BAND * tiles_n);
    const uint height = min((uint)BAND, tiles_m - band * BAND);
    mine.row = (band * BAND + within % height) * TILE_M;
    mine.column = within / height * TILE_N;
    mine.steps = max(steps, 1u);
    mine.first_depth = first * TILE_K;
    mine.last_depth = (first + mine.steps - 1) * TILE_K;
    mine.last_terms = steps > 0 ? all.k - mine.last_depth : 0;
    return mine;
}

// Where the job's terms end.
INLINE int end_depth(const work mine) { return mine.last_depth + min(mine.last_terms, TILE_K); }

// ---- A or B of one product. It is stored along k, or along x (which is m or n). ----

typedef struct {
    const __global stored *restrict elements;
    size_t start;
    int ld;
} operand;

INLINE size_t element_offset(const int x, const int depth, const int ld, const bool along_k) {
    return along_k ? (size_t)x * ld + depth : (size_t)depth * ld + x;
}

INLINE const __global stored *address_of(const operand matrix, const int x, const int depth, const bool along_k) {
    return matrix.elements + matrix.start + element_offset(x, depth, matrix.ld, along_k);
}

// ---- Sums go to C or, from a slice, to a tile of partial sums. ----

typedef struct {
    __global stored *corner;
    __global element *partial;
    uint ld;
    int rows, columns;
    bool is_partial, aligned;
    element alpha, beta;
} destination;

INLINE destination destination_of(const call all, const work mine) {
    const size_t start = start_of(mine.product, all.offset_c, all.stride_c, all.list);
    destination to;
    to.corner = all.c + start + (size_t)mine.column * all.ldc + mine.row;
    to.is_partial = mine.partial >= 0;
    to.partial = all.partial_sums + (size_t)max(mine.partial, 0) * TILE_M * TILE_N;
    to.ld = all.ldc;
    to.rows = all.m - mine.row;
    to.columns = all.n - mine.column;
    to.aligned = ((uint)start | all.ldc) % VECTOR == 0;
    to.alpha = all.alpha;
    to.beta = all.beta;
#if !HALF
    // Partial sums have C's own type, so they are one more C and need no code of their own.
    if (to.is_partial) {
        to.corner = to.partial;
        to.ld = TILE_M;
        to.rows = DIV_CEIL(to.rows, VECTOR) * VECTOR;
        to.aligned = true;
        to.alpha = ONE;
        to.beta = (element)(0);
        to.is_partial = false;
    }
#endif
    return to;
}

// Whether each vector of sums is one plain store, or none.
INLINE bool is_plain(const destination to) {
    return to.is_partial || (to.aligned && to.rows % VECTOR == 0 && is_zero(to.beta));
}

INLINE void write_plain(const destination to, const int row, const int column, const vec sums) {
    if (row >= to.rows || column >= to.columns) return;
    if (to.is_partial) {
        *(__global vec *)(to.partial + (column * TILE_M + row)) = sums;
    } else {
        store_aligned(to.corner + (column * to.ld + row), scaled(sums, to.alpha));
    }
}

INLINE void write_sums(const destination to, const int row, const int column, const vec sums) {
    if (column >= to.columns) return;
    __global stored *address = to.corner + ((size_t)column * to.ld + row);
    if (to.is_partial) {
        write_plain(to, row, column, sums);
    } else if (to.aligned && row + VECTOR <= to.rows) {
        update_aligned(address, sums, to.alpha, to.beta);
    } else {
        update_rows(address, to.rows - row, sums, to.alpha, to.beta);
    }
}

