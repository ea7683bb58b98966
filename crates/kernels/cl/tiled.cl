// tiled: for GPUs. A work-group stages tiles of A and B in local memory, and each work-item keeps ITEM_M x ITEM_N
// accumulators in registers. The main loop is software-pipelined: global loads run one k-tile ahead and, with PREFETCH,
// local reads run one k step ahead.
//
//                           TILE_N
//                     +----------------+
//                  B  |                | TILE_K
//                     +----------------+
//           TILE_K
//          +------+   +-------+--------+      a warp, LANES_M x LANES_N items:
//          |      |   | warp  | warp   |        +-----+-----+
//   TILE_M |  A   |   +-------+--------+        |#....|#....|   # one item's accumulators: squares of VECTOR,
//          |      |   | warp  | warp   |        +-----+-----+     interleaved with other lanes', so that reads
//          +------+   +-------+--------+        |#....|#....|     of local memory have no bank conflicts
//                                               +-----+-----+
// Warps only determine the layout. Nothing relies on lockstep execution: every exchange passes a barrier.

#define VECTORS_M (ITEM_M / VECTOR)
#define VECTORS_N (ITEM_N / VECTOR)

// This work-item's elements of A and B for one k step.
typedef struct {
    vec a[VECTORS_M], b[VECTORS_N];
} fragment;

INLINE void read_fragment(fragment *to, const __local vec *a, const __local vec *b, const int depth) {
    UNROLLED for (int i = 0; i < VECTORS_M; i++) to->a[i] = a[depth * A_PITCH + i * LANES_M];
    UNROLLED for (int j = 0; j < VECTORS_N; j++) to->b[j] = b[depth * B_PITCH + j * LANES_N];
}

#if PLANAR
INLINE real part_of(const vec *vectors, const int index, const int part) {
    const union { vec whole; real at[4]; } parts = {vectors[index / 2]};
    return parts.at[2 * part + index % 2];
}

// A real outer product of the parts, so that consecutive multiply-adds share an operand and save a register read.
INLINE void outer_product(element acc[ITEM_N][ITEM_M], const fragment *frag) {
    UNROLLED for (int row = 0; row < 2 * ITEM_M; row++) {
        UNROLLED for (int column = 0; column < 2 * ITEM_N; column++) {
            const int i = row / 2, j = column / 2;
            const real a = part_of(frag->a, i, row % 2), b = part_of(frag->b, j, column % 2);
            if (row % 2 != column % 2) {
                acc[j][i].y = MULTIPLY_ADD(real, a, b, acc[j][i].y);
            } else {
                acc[j][i].x = MULTIPLY_ADD(real, row % 2 ? -a : a, b, acc[j][i].x);
            }
        }
    }
}
#else
// The outer product runs in serpentine order, so that consecutive multiply-adds share an operand and save a register
// read. It is two nested loops because Mesa does not unroll a loop of over 32 iterations.
#define LONG_SIDE (ITEM_M < ITEM_N ? ITEM_N : ITEM_M)

INLINE void outer_product(element acc[ITEM_N][ITEM_M], const fragment *frag) {
    UNROLLED for (int line = 0; line < ITEM_M * ITEM_N / LONG_SIDE; line++) {
        UNROLLED for (int step = 0; step < LONG_SIDE; step++) {
            const int along = line % 2 ? LONG_SIDE - 1 - step : step;
            const int i = ITEM_M < ITEM_N ? line : along, j = ITEM_M < ITEM_N ? along : line;
            acc[j][i] = add_product(element_of(frag->a[i / VECTOR], i % VECTOR),
                                    element_of(frag->b[j / VECTOR], j % VECTOR), acc[j][i]);
        }
    }
}
#endif

// UNROLL k steps. With PREFETCH, the next fragment is read while the current one is multiplied, and a k-tile's last
// fragment is multiplied after the barrier.
INLINE void multiply_k_steps(element acc[ITEM_N][ITEM_M], fragment frags[2], const __local vec *a,
                             const __local vec *b, const bool ends_tile) {
    UNROLLED for (int depth = 0; depth < UNROLL; depth++) {
        if (ends_tile && depth + PREFETCH == UNROLL) break;
        read_fragment(&frags[(depth + PREFETCH) % 2], a, b, depth + PREFETCH);
        outer_product(acc, &frags[depth % 2]);
    }
}

INLINE vec vector_at(const element column[ITEM_M], const int index) {
    vec_elements elements;
    UNROLLED for (int i = 0; i < VECTOR; i++) elements.at[i] = column[index * VECTOR + i];
    return elements.whole;
}

#define ROW_OF(i) ((first_m + (i) * LANES_M) * VECTOR)
#define COLUMN_FROM(first, j) (((first) + (j) / VECTOR * LANES_N) * VECTOR + (j) % VECTOR)
#define COLUMN_OF(j) COLUMN_FROM(first_n, j)

// The slower epilogues are much code, so they are compiled once, for column 0. The other columns shift down to it,
// because a run-time index would spill the accumulators.
INLINE void shift_columns(element acc[ITEM_N][ITEM_M]) {
    UNROLLED for (int next = 1; next < ITEM_N; next++) {
        UNROLLED for (int i = 0; i < ITEM_M; i++) acc[next - 1][i] = acc[next][i];
    }
}

// An unaligned C needs scalar stores, and lanes that are four elements apart would not coalesce. So the work-items
// exchange one column each through the idle tiles, if those hold that much, and then store consecutive rows.
#define STAGES_UNALIGNED_C (VECTOR == 4 && GROUP * VECTORS_M <= BUFFERS * BUFFER_VECTORS)

INLINE void store_staged(const epilogue to, element acc[ITEM_N][ITEM_M], const int first_m, const int first_n,
                         __local vec *staged) {
    const uint item = get_local_id(0), own_line = first_n / (LANES_N * VECTORS_N) * LANES_N + first_n % LANES_N;
    ROLLED for (int j = 0; j < ITEM_N; j++) {
        barrier(CLK_LOCAL_MEM_FENCE);
        UNROLLED for (int i = 0; i < VECTORS_M; i++) {
            staged[own_line * (TILE_M / VECTOR) + first_m + i * LANES_M] = vector_at(acc[0], i);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        element values[ITEM_M];
        UNROLLED for (int i = 0; i < ITEM_M; i++) values[i] = ((const __local element *)staged)[i * GROUP + item];
        UNROLLED for (int i = 0; i < ITEM_M; i++) {
            const uint line = (i * GROUP + item) / TILE_M;
            const int row = (i * GROUP + item) % TILE_M;
            const int column = COLUMN_FROM(line / LANES_N * LANES_N * VECTORS_N + line % LANES_N, j);
            if (row < to.rows && column < to.columns) {
                update_element(to.corner + (column * to.ld + row), values[i], unfused(to.by));
            }
        }
        shift_columns(acc);
    }
}

INLINE void store_item(const epilogue to, element acc[ITEM_N][ITEM_M], const int first_m, const int first_n,
                       __local vec *tiles) {
    if (has_fast_path(to)) {
        UNROLLED for (int j = 0; j < ITEM_N; j++) {
            UNROLLED for (int i = 0; i < VECTORS_M; i++) {
                store_fast(to, ROW_OF(i), COLUMN_OF(j), vector_at(acc[j], i));
            }
        }
        return;
    }
    if (STAGES_UNALIGNED_C && !to.aligned && !is_fused(to.by)) {
        store_staged(to, acc, first_m, first_n, tiles);
        return;
    }
    ROLLED for (int j = 0; j < ITEM_N; j++) {
        UNROLLED for (int i = 0; i < VECTORS_M; i++) {
            store_accumulators(to, ROW_OF(i), COLUMN_OF(j), vector_at(acc[0], i));
        }
        shift_columns(acc);
    }
}

typedef struct {
    vec tiles[BUFFERS * BUFFER_VECTORS];
} local_memory;

INLINE void multiply_tile(const gemm_args args, const work_tile work, const operand op_a, const operand op_b,
                          __local local_memory *memory) {
    __local vec *tiles = memory->tiles;
    const int lda = op_a.ld, ldb = op_b.ld;

    // This item's first vector of rows, and of columns, within the tile.
    const uint lane = (uint)get_local_id(0) % (LANES_M * LANES_N), warp = (uint)get_local_id(0) / (LANES_M * LANES_N);
    const uint warps_m = TILE_M / (LANES_M * ITEM_M);
    const int first_m = warp % warps_m * LANES_M * VECTORS_M + lane % LANES_M;
    const int first_n = warp / warps_m * LANES_N * VECTORS_N + lane / LANES_M;

    chunk_source from_a, from_b;
    from_a.remaining = args.m - work.row;
    from_b.remaining = args.n - work.column;
    find_chunks(from_a.offsets, from_a.remaining, lda, TILE_M, A_K_MAJOR, A_BLOCK);
    find_chunks(from_b.offsets, from_b.remaining, ldb, TILE_N, B_K_MAJOR, 1);
    from_a.is_gathered = needs_gathering(address_in_a(op_a, 0, 0), sizeof(stored_a), lda, A_K_MAJOR ? args.k : args.m);
    from_b.is_gathered = needs_gathering(address_of(op_b, 0, 0, 0), sizeof(stored), ldb, B_K_MAJOR ? args.k : args.n);

    // Prologue: stage the last k-tile, the only one that needs bounds checks.
    loaded_chunks loaded;
    EACH_CHUNK(i, TILE_M) loaded.a[i] = NO_A_BITS;
    EACH_CHUNK(i, TILE_N) loaded.b[i] = (b_bits)(0);
    load_from_a(loaded.a, address_in_a(op_a, work.row, work.last_depth), &from_a, work.last_depth, work.last_k_steps);
    load_from_b(loaded.b, address_of(op_b, work.column, work.last_depth, B_K_MAJOR), &from_b, work.last_k_steps);
    store_local(tiles, &loaded, work.last_depth);
    int next_depth = work.first_depth;
    const __global stored_a *a = address_in_a(op_a, work.row, work.first_depth);
    const __global stored *b = address_of(op_b, work.column, work.first_depth, B_K_MAJOR);

    element acc[ITEM_N][ITEM_M];
    UNROLLED for (int j = 0; j < ITEM_N; j++) {
        UNROLLED for (int i = 0; i < ITEM_M; i++) acc[j][i] = (element)(0);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    fragment frags[2];
    int buffer = 0;
    if (PREFETCH) read_fragment(&frags[0], tiles + first_m, tiles + B_START + first_n, 0);

    // Main loop. It is a `for` because Mesa's compiler aborts on a `do` loop with this pragma.
    ROLLED for (int k_tiles_left = work.k_tiles;; k_tiles_left--) {
        // Issue the next k-tile's global loads. The multiplications below hide their latency.
        if (k_tiles_left > 1) {
            load_from_a(loaded.a, a, &from_a, next_depth, TILE_K);
            load_from_b(loaded.b, b, &from_b, TILE_K);
        }
        a += element_offset(0, a_units((uint)next_depth % A_BLOCK + TILE_K), lda, A_K_MAJOR);
        b += element_offset(0, TILE_K, ldb, B_K_MAJOR);

        // This loop stays rolled: it builds faster, and compilers cannot sink the global loads below it.
        const __local vec *a_lines = tiles + buffer + first_m, *b_lines = tiles + buffer + B_START + first_n;
        ROLLED for (int depth = 0; depth < TILE_K - PREFETCH * UNROLL; depth += UNROLL) {
            multiply_k_steps(acc, frags, a_lines, b_lines, false);
            a_lines += UNROLL * A_PITCH;
            b_lines += UNROLL * B_PITCH;
        }
        if (PREFETCH) multiply_k_steps(acc, frags, a_lines, b_lines, true);

        // Stage the next k-tile. Double buffering saves one barrier.
#if BUFFERS == 2
        buffer = BUFFER_VECTORS - buffer;
#else
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
        store_local(tiles + buffer, &loaded, next_depth);
        next_depth += TILE_K;
        barrier(CLK_LOCAL_MEM_FENCE);

        if (PREFETCH) {
            read_fragment(&frags[0], tiles + buffer + first_m, tiles + buffer + B_START + first_n, 0);
            outer_product(acc, &frags[1]);
        }
        if (k_tiles_left == 1) break;
    }

    // Epilogue.
    store_item(epilogue_of(args, work), acc, first_m, first_n, tiles);
}
