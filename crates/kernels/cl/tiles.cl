// Tile scheduling and the epilogue, for kernels in which a work-group computes one tile of C.
//
//   GROUP                    work-items in a group
//   TILE_M, TILE_N, TILE_K   the tile of C, and the k-tile: the k steps in one iteration of the main loop
//   BAND                     the raster order: groups go down this many tiles before moving right, for reuse in L2
//
// The tiles of a whole batch have one linear index. Each of the first `whole_tiles` is one job. Split-K divides each of
// the rest into `slices` jobs, whose partial sums a second launch reduces.
//
//      jobs:  | tile 0 | tile 1 | ... | whole_tiles - 1 |  slice 0 of the rest  |  slice 1 of the rest  | ...
//
// Only a job's last k-tile can be partial. Kernels process it first, with bounds checks, so the main loop needs none.

// A family whose code does not depend on TILE_M and TILE_N leaves them undefined. Its kernels then take them as their
// last two arguments, and one program serves every tile size.
#ifdef TILE_M
#define TILE_PARAMETERS
#define TILE_SIZE TILE_M, TILE_N
#else
#define TILE_PARAMETERS , const int tile_m, const int tile_n
#define TILE_SIZE tile_m, tile_n
#define TILE_M args.tile_m
#define TILE_N args.tile_n
#endif

typedef struct {
    int m, n, k, batch, whole_tiles, slices;
    const __global int *list;
    update by;
    __global stored *c;
    int offset_c, ldc, stride_c;
    __global element *partial_sums;
    int tile_m, tile_n;
} gemm_args;

typedef struct {
    uint product;
    int row, column;
    int partial;       // which tile of partial sums it writes, or -1 for C
    int first_depth;   // k index of the first k-tile
    int last_depth;    // k index of the last k-tile
    int last_k_steps;  // k - last_depth, which may exceed TILE_K; 0 in an empty slice
    int k_tiles;       // including the last
} work_tile;

INLINE uint tile_count(const gemm_args args) {
    return DIV_CEIL(args.m, TILE_M) * DIV_CEIL(args.n, TILE_N) * args.batch;
}

INLINE uint job_count(const gemm_args args) {
    return args.whole_tiles + (tile_count(args) - args.whole_tiles) * args.slices;
}

INLINE work_tile work_tile_of(const gemm_args args, const uint job) {
    const uint tiles_m = DIV_CEIL(args.m, TILE_M), tiles_n = DIV_CEIL(args.n, TILE_N);
    const uint tiles_k = DIV_CEIL(args.k, TILE_K);
    work_tile work;
    uint tile = job, first = 0, k_tiles = tiles_k;
    work.partial = -1;
    if (job >= args.whole_tiles) {
        const uint rest = tile_count(args) - args.whole_tiles, slice = (job - args.whole_tiles) / rest;
        const uint each = tiles_k / args.slices, longer = tiles_k % args.slices;
        work.partial = job - args.whole_tiles;
        tile = job - slice * rest;
        first = slice * each + min(slice, longer);
        k_tiles = each + (slice < longer);
    }
    work.product = args.batch == 1 ? 0 : tile / (tiles_m * tiles_n);
    tile -= work.product * tiles_m * tiles_n;

    const uint band = tile / (BAND * tiles_n), within = tile % (BAND * tiles_n);
    const uint height = min((uint)BAND, tiles_m - band * BAND);
    work.row = (band * BAND + within % height) * TILE_M;
    work.column = within / height * TILE_N;
    work.k_tiles = max(k_tiles, 1u);
    work.first_depth = first * TILE_K;
    work.last_depth = (first + work.k_tiles - 1) * TILE_K;
    work.last_k_steps = k_tiles > 0 ? args.k - work.last_depth : 0;
    return work;
}

// One past the job's last k index.
INLINE int end_depth(const work_tile work) { return work.last_depth + min(work.last_k_steps, TILE_K); }

// ---- A or B of one product: K-major (k is contiguous) or MN-major (x, which is m or n, is contiguous) ----

typedef struct {
    const __global void *restrict units;
    size_t start;
    int ld;
} operand;

INLINE size_t element_offset(const int x, const int depth, const int ld, const bool k_major) {
    return k_major ? (size_t)x * ld + depth : (size_t)depth * ld + x;
}

INLINE const __global stored *address_of(const operand matrix, const int x, const int depth, const bool k_major) {
    return (const __global stored *)matrix.units + matrix.start + element_offset(x, depth, matrix.ld, k_major);
}

// The same for A in a kernel that takes weights. It is the address of the block that holds the element.
INLINE const __global stored_a *address_in_a(const operand a, const int x, const int depth) {
    return (const __global stored_a *)a.units + a.start + element_offset(x, a_units(depth), a.ld, A_K_MAJOR);
}

// ---- The epilogue stores accumulators to C or, for a split-K slice, to a tile of partial sums ----

typedef struct {
    __global stored *corner;
    __global element *partial;
    uint ld;
    int partial_ld;
    int rows, columns;
    bool is_partial, aligned;
    update by;
} epilogue;

INLINE epilogue epilogue_of(const gemm_args args, const work_tile work) {
    const size_t start = start_of(work.product, args.offset_c, args.stride_c, args.list);
    epilogue to;
    to.corner = args.c + start + (size_t)work.column * args.ldc + work.row;
    to.is_partial = work.partial >= 0;
    to.partial = args.partial_sums + (size_t)max(work.partial, 0) * TILE_M * TILE_N;
    to.partial_ld = TILE_M;
    to.ld = args.ldc;
    to.rows = args.m - work.row;
    to.columns = args.n - work.column;
    // The address counts, not the offset: a buffer over the caller's memory need only be aligned to an element.
    to.aligned = ((uint)((size_t)(args.c + start) / sizeof(stored)) | args.ldc) % VECTOR == 0;
    to.by = moved(args.by, work.row, work.column);
#if !NARROW
    // Partial sums have C's type, so they use C's store code, with an update that changes nothing.
    if (to.is_partial) {
        to.corner = to.partial;
        to.ld = TILE_M;
        to.rows = DIV_CEIL(to.rows, VECTOR) * VECTOR;
        to.aligned = true;
        to.by = only_alpha(to.by);
        to.by.alpha = ONE;
        to.is_partial = false;
    }
#endif
    return to;
}

// The fast path: every vector is aligned and lies wholly inside or outside C, C is not read, and nothing is fused.
INLINE bool has_fast_path(const epilogue to) {
    return to.is_partial || (to.aligned && to.rows % VECTOR == 0 && is_zero(to.by.beta) && !is_fused(to.by));
}

INLINE void store_fast(const epilogue to, const int row, const int column, const vec acc) {
    if (row >= to.rows || column >= to.columns) return;
    if (to.is_partial) {
        *(__global vec *)(to.partial + (column * to.partial_ld + row)) = acc;
    } else {
        update_rows(to.corner + (column * to.ld + row), VECTOR, ALIGNED, acc, only_alpha(to.by));
    }
}


INLINE void store_accumulators(const epilogue to, const int row, const int column, const vec acc) {
    if (row >= to.rows || column >= to.columns) return;
    if (to.is_partial) {
        store_fast(to, row, column, acc);
    } else {
        __global stored *address = to.corner + ((size_t)column * to.ld + row);
        const int access = SIMD ? UNALIGNED : to.aligned ? ALIGNED : BY_ELEMENT;
        update_rows(address, to.rows - row, access, acc, moved(to.by, row, column));
    }
}

