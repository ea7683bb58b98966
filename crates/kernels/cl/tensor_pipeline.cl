// The tensor family's warp-specialized pipeline for Hopper. One persistent work-group runs on each multiprocessor, and
// the jobs are dealt out round-robin. Two producer warps load by TMA, and run ahead into the next job. Two consumer
// warpgroups multiply by wgmma, and store by TMA.
//
//                      TMA     +---------+---------+-----+   full    +------------+   TMA
//    A --> producer ---------> | stage 0 | stage 1 | ... | --------> | consumer 0 | ------> C
//    B --> producer ---------> |         |         |     | <-------- | consumer 1 | ------>
//                              +---------+---------+-----+   empty   +------------+
//
//   TEAMS    1 is cooperative: the consumers share each tile. 2 is ping-pong: each has tiles of its own, and they take
//            turns at the tensor cores, so that one's epilogue overlaps the other's main loop.
//
//                consumer 0:  | main loop, job 0 | epilogue |       | main loop, job 2 | epilogue |
//                consumer 1:                     | main loop, job 1 | epilogue |       | main loop, job 3 |
//
//   BLOCKS   a consumer's blocks of 64 rows
//
// The tile's width is an argument, so that one program has a width that fills the last wave of almost any shape. The
// ring holds as many stages as fit in RING_BYTES, up to MOST_STAGES.

#define CONSUMER_WARPS 8
#define TEAM_WARPS (CONSUMER_WARPS / TEAMS)
#define TILE_ROWS (TEAM_WARPS * 16 * BLOCKS)
#define A_BYTES (TILE_ROWS * LINE_BYTES)

// TMA takes several times as long to fill a line with zeros as to load it. Rows or columns beyond the matrix need no
// zeros, as they reach only accumulators that are not stored. So each operand has a second map, for its edge:
//
//   K-major    its box ends at the matrix's last row or column, and the rest of the stage keeps what it held
//   MN-major   its lines run on into the following ones, as long as those exist
enum { MAP_A, MAP_B, MAP_A_EDGE, MAP_B_EDGE, MAP_C, MAPS };

// A stage of the ring, and the parity of the pass through the ring.
typedef struct {
    uint stage, parity;
} cursor;

// What the consumers need to know of a job.
typedef struct {
    uint k_tiles, product, row, column;
} job_record;

typedef struct {
    uchar ring[RING_BYTES];
    union {
        uchar staging[2][STAGING_BYTES];
        tensor_map drafts[MAPS];
    };
    // A job takes at least one stage, so the producers are never a whole queue ahead of an epilogue.
    job_record queue[32];
    cursor handed_over[2];  // where each team's next job begins, in ping-pong
    mbarrier full[MOST_STAGES], empty[MOST_STAGES], turn[2], c_loaded[2];
} local_memory;

typedef struct {
    __local local_memory *memory;
    const __global tensor_map *maps;
    uint stage_bytes, stages;
    bool has_narrow_operand, c_is_aligned;
} pipeline;

INLINE void advance(cursor *at, const pipeline shared) {
    if (++at->stage == shared.stages) *at = (cursor){0, at->parity ^ 1};
}

INLINE uint stage_address(const cursor at, const pipeline shared) {
    return LOCAL_ADDRESS(shared.memory->ring) + at.stage * shared.stage_bytes;
}

// The lines that a stage needs for `extent` rows of A or columns of B.
INLINE uint lines_for(const uint extent, const bool k_major) { return k_major ? extent : DIV_CEIL(extent, 64) * 64; }

// Whether an operand's lines are only 16 bytes long. TMA is slower on those than on whole ones, so cp.async loads them.
INLINE bool is_narrow(const gemm_args args, const bool is_b) {
    return is_b ? !B_K_MAJOR && args.n <= TMA_ALIGNMENT : !A_K_MAJOR && args.m <= TMA_ALIGNMENT;
}

// ---- The prologue ----

// Producers and consumers reach this barrier at different places, which OpenCL's own does not allow.
INLINE void end_prologue(void) { asm volatile("bar.sync 0, %0;" ::"n"(GROUP) : "memory"); }

// Each consumer warp has one task, while the producers work out their first jobs.
INLINE void set_up(const gemm_args args, const operand op_a, const operand op_b, __global tensor_map *maps,
                   __local local_memory *memory, const uint warp) {
    if (warp < MAPS) {
        const bool is_c = warp == MAP_C, is_b = warp == MAP_B || warp == MAP_B_EDGE;
        const bool k_major = is_b ? B_K_MAJOR : A_K_MAJOR && !is_c;
        const bool is_edge = warp == MAP_A_EDGE || warp == MAP_B_EDGE;
        const uint size = is_b ? args.n : args.m, extent = is_b ? TILE_N : TILE_M;
        const int lines = is_edge ? (size - 1) % extent + 1 : extent, width = is_edge ? size + 63 : size;
        const __global void *buffer = is_c ? (const __global void *)args.c : is_b ? op_b.units : op_a.units;
        build_map(maps + warp, memory->drafts + warp, buffer,
                  k_major ? args.k : width, is_c ? args.n : k_major ? size : args.k,
                  is_c ? args.ldc : is_b ? op_b.ld : op_a.ld, is_c ? BOX_COLUMNS : k_major ? lines : TILE_K);
    } else if (is_elected()) {
        if (warp == MAPS) {
            init_mbarriers(memory->full, MOST_STAGES, 2);
        } else if (warp == MAPS + 1) {
            init_mbarriers(memory->empty, MOST_STAGES, TEAM_WARPS);
        } else {
            init_mbarriers(memory->turn, 2, 4);
            init_mbarriers(memory->c_loaded, 2, 4);
            memory->handed_over[0] = (cursor){0, 0};
        }
        fence_async_proxy();
    }
}

// ---- The producers ----

// Starts to copy one k-tile of a narrow operand.
INLINE void copy_k_tile(const uint tile, const operand matrix, const int depth, const int k, __local mbarrier *full) {
    UNROLLED for (int i = 0; i < TILE_K / 32; i++) {
        const int line = i * 32 + lane_id();
        const bool exists = depth + line < k;
        copy_or_zero(tile + line * LINE_BYTES + line % 8 * 16, address_of(matrix, 0, exists ? depth + line : 0, false),
                     exists);
    }
    arrive_after_copies(full);
}

// A k-tile of a short MN-major operand is a few cache lines, which every work-group reads several times. The groups
// then begin at different k-tiles, so that they do not all queue for the same lines.
INLINE uint first_k_tile(const gemm_args args, const uint k_tiles) {
    const bool is_short = (!A_K_MAJOR && args.m < 32) || (!B_K_MAJOR && args.n < 32);
    return is_short && args.batch == 1 ? (uint)get_group_id(0) * 7 % k_tiles : 0;
}

// Loads one job's k-tiles of A or B, for the rows or columns from `x` on.
INLINE void load_k_tiles(const gemm_args args, const pipeline shared, cursor *at, const bool is_b, const operand matrix,
                         const int x, const int first_depth, const uint k_tiles, const ulong policy) {
    const bool k_major = is_b ? B_K_MAJOR : A_K_MAJOR;
    const uint start = matrix.start / TMA_ALIGNMENT;
    const int remaining = (is_b ? args.n : args.m) - x, extent = is_b ? TILE_N : TILE_M;
    const int lines = lines_for(min(remaining, extent), k_major);
    const bool is_edge = k_major ? remaining < extent : remaining < lines;
    // A line has at least TMA_ALIGNMENT elements, which bounds how many others it runs into.
    const int last_edge_depth = k_major ? INT_MAX : args.k - TILE_K - 64 / TMA_ALIGNMENT;
    uint k_tile = first_k_tile(args, k_tiles);
    ROLLED for (uint loaded = 0; loaded < k_tiles; loaded++) {
        const int depth = first_depth + k_tile * TILE_K;
        const bool takes_edge_map = is_edge && depth <= last_edge_depth;
        const __global tensor_map *map = shared.maps + (takes_edge_map ? MAP_A_EDGE : MAP_A) + is_b;
        const uint tile = stage_address(*at, shared) + (is_b ? A_BYTES : 0);
        __local mbarrier *full = &shared.memory->full[at->stage];
        await_phase(&shared.memory->empty[at->stage], at->parity ^ 1);
        if (is_narrow(args, is_b)) {
            copy_k_tile(tile, matrix, depth, args.k, full);
        } else if (is_elected()) {
            arrive_and_expect(full, lines * LINE_BYTES);
            load_box(tile, (box){map, k_major ? depth : x, k_major ? x : depth, start}, full, policy);
            ROLLED for (int more = 64; !k_major && more < lines; more += 64) {
                load_box(tile + more * LINE_BYTES, (box){map, x + more, depth, start}, full, policy);
            }
        }
        advance(at, shared);
        k_tile = k_tile + 1 < k_tiles ? k_tile + 1 : 0;
    }
}

// Brings the tile of C into the L2 cache, shortly before the epilogue reads it.
INLINE void prefetch_c(const gemm_args args, const pipeline shared, const uint product, const int row,
                       const int column) {
    const uint start = start_of(product, args.offset_c, args.stride_c, args.list) / TMA_ALIGNMENT;
    if (!is_elected()) return;
    ROLLED for (int j = column; j < min(column + TILE_N, args.n); j += BOX_COLUMNS) {
        UNROLLED for (int i = 0; i < TILE_ROWS; i += 64) prefetch_box((box){shared.maps + MAP_C, row + i, j, start});
    }
}

// Brings a tile's part of the bias into the cache, which the epilogue would otherwise wait for.
INLINE void prefetch_bias(const gemm_args args, const bool by_column, const int first) {
    if (args.by.bias_kind != (by_column ? BIAS_FOR_EACH_COLUMN : BIAS_FOR_EACH_ROW)) return;
    const int index = min(first + (int)lane_id() * 8, (by_column ? args.n : args.m) - 1);
    asm volatile("prefetch.global.L1 [%0];" ::"l"((ulong)(args.by.bias + index)));
}

// A job's place takes several divisions, so the lanes work out 32 jobs at once. `matrix.start` is the call's offset.
INLINE void produce(const gemm_args args, const pipeline shared, const bool is_b, const operand matrix,
                    const int stride) {
    const uint jobs = job_count(args), groups = get_num_groups(0);
    const ulong policy = cache_policy(args.batch == 1 && (is_b ? args.m <= TILE_M : args.n <= TILE_N));
    cursor at = {0, 0};
    ROLLED for (uint first = get_group_id(0); first < jobs; first += 32 * groups) {
        const work_tile work = work_tile_of(args, min(first + lane_id() * groups, jobs - 1));
        const uint starts = start_of(work.product, matrix.start, stride, args.list) / TMA_ALIGNMENT;
        ROLLED for (uint i = 0; i < 32 && first + i * groups < jobs; i++) {
            // The consumers read the record once the job's first stage is full.
            if (!is_b && lane_id() == i) {
                shared.memory->queue[i] = (job_record){work.k_tiles, work.product, work.row, work.column};
            }
            SYNC_WARP();
            const int x = from_lane(is_b ? work.column : work.row, i), first_depth = from_lane(work.first_depth, i);
            const uint k_tiles = from_lane(work.k_tiles, i);
            const operand of_product = {matrix.units, (size_t)from_lane(starts, i) * TMA_ALIGNMENT, matrix.ld};
            if (first + i == get_group_id(0)) end_prologue();
            load_k_tiles(args, shared, &at, is_b, of_product, x, first_depth, k_tiles, policy);
            prefetch_bias(args, is_b, x);
            if (is_b && shared.c_is_aligned && !is_zero(args.by.beta) && first + i * groups < args.whole_tiles) {
                prefetch_c(args, shared, from_lane(work.product, i), from_lane(work.row, i), x);
            }
        }
    }
    // A warp must outlive its copies.
    asm volatile("cp.async.wait_all;" ::: "memory");
}

// ---- The consumers ----

// One job's main loop, for tiles that are `n` wide. wgmma needs that as a constant, so each width has a copy.
INLINE void main_loop(float (*acc)[WGMMA_MOST_N / 2], const int n, const pipeline shared, cursor *at,
                      const __local job_record *record, const uint first_row, const uint team) {
    __local mbarrier *previous = shared.memory->empty;
    uint k_tile = 0, k_tiles;
    ROLLED do {
        await_phase(&shared.memory->full[at->stage], at->parity);
        if (shared.has_narrow_operand) fence_async_proxy();
        const uint a_tile = stage_address(*at, shared), b_tile = a_tile + A_BYTES;
        begin_wgmmas();
        UNROLLED for (int block = 0; block < BLOCKS; block++) {
            start_wgmmas(acc[block], n, a_tile + (first_row + block * 64) * LINE_BYTES, b_tile, k_tile);
        }
        commit_wgmmas();
        // The record is there only once the first stage is full.
        k_tiles = from_lane(record->k_tiles, 0);
        await_earlier_wgmmas();
        arrive_if(previous, k_tile > 0);
        previous = &shared.memory->empty[at->stage];
        advance(at, shared);
    } while (++k_tile < k_tiles);
    if (TEAMS == 2) {
        shared.memory->handed_over[1 - team] = *at;
        arrive_if(&shared.memory->turn[1 - team], true);
    }
    UNROLLED for (int block = 0; block < BLOCKS; block++) await_all_wgmmas(acc[block]);
    arrive_if(previous, true);
}

INLINE void consume(const gemm_args args, const pipeline shared, const uint warp) {
    __local local_memory *memory = shared.memory;
    const uint consumer = warp / 4, team = warp / TEAM_WARPS, first_row = warp % TEAM_WARPS / 4 * BLOCKS * 64;
    const uint jobs = job_count(args);
    staging via = {LOCAL_ADDRESS(memory->staging[consumer]), 0, &memory->c_loaded[consumer]};
    cursor at = {0, 0};
    ROLLED for (uint i = team, job; (job = get_group_id(0) + i * get_num_groups(0)) < jobs; i += TEAMS) {
        if (TEAMS == 2) {
            // The first wait is team 0's, for parity 1, and returns at once.
            await_phase(&memory->turn[team], (i + 3) / 2 % 2);
            const cursor next = memory->handed_over[team];
            at = (cursor){from_lane(next.stage, 0), from_lane(next.parity, 0)};
        }
        const __local job_record *record = &memory->queue[i % 32];
        float acc[BLOCKS][WGMMA_MOST_N / 2];
#define MAIN_LOOP_CASE(n) case n: main_loop(acc, n, shared, &at, record, first_row, team); break;
        switch (TILE_N) {
            EACH_WGMMA_N(MAIN_LOOP_CASE)
            default: __builtin_unreachable();
        }
        work_tile work;
        work.product = from_lane(record->product, 0);
        work.row = from_lane(record->row, 0);
        work.column = from_lane(record->column, 0);
        work.partial = job - args.whole_tiles;
        store_tile(acc, args, work, first_row, shared.maps + MAP_C, shared.c_is_aligned, &via, warp);
    }
    // Local memory must outlive the stores that read it.
    AWAIT_STORES(0);
}

__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void gemm(const int m, const int n, const int k, const int batch, const __global int *list, const element alpha,
          const __global stored *restrict a, const int offset_a, const int lda, const int stride_a,
          const __global stored *restrict b, const int offset_b, const int ldb, const int stride_b,
          const element beta, __global stored *c, const int offset_c, const int ldc, const int stride_c,
          FUSION_PARAMETERS, const int whole_tiles, const int slices, __global element *partial_sums TILE_PARAMETERS,
          __global tensor_map *tensor_maps, const int c_is_aligned) {
    // The swizzle repeats every eight lines, and the ring must begin on such a boundary.
    __local uint4 unaligned[DIV_CEIL(sizeof(local_memory) + 8 * LINE_BYTES, 16)];
    __local local_memory *memory = (__local local_memory *)(size_t)((LOCAL_ADDRESS(unaligned) + 1023) & -1024);
    const gemm_args args = {m, n, k, batch, whole_tiles, slices, list, UPDATE_OF(alpha, beta),
                            c, offset_c, ldc, stride_c, partial_sums, TILE_ROWS, tile_n};
    const operand op_a = {a, offset_a, lda}, op_b = {b, offset_b, ldb};
    __global tensor_map *maps = tensor_maps + get_group_id(0) * MAPS;
    const uint stage_bytes = A_BYTES + lines_for(tile_n, B_K_MAJOR) * LINE_BYTES;
    const bool has_narrow_operand = from_lane(is_narrow(args, false) || is_narrow(args, true), 0);
    const pipeline shared = {memory, maps, stage_bytes, min(RING_BYTES / stage_bytes, (uint)MOST_STAGES),
                             has_narrow_operand, c_is_aligned};

    const uint warp = from_lane((uint)get_local_id(0) / 32, 0);
    if (warp >= CONSUMER_WARPS) {
        const bool is_b = warp > CONSUMER_WARPS;
        produce(args, shared, is_b, is_b ? op_b : op_a, is_b ? stride_b : stride_a);
    } else {
        set_up(args, op_a, op_b, maps, memory, warp);
        end_prologue();
        consume(args, shared, warp);
    }
}
