// tiled: for GPUs. A work-group stages tiles of A and B in local memory, and each work-item keeps
// ITEM_M x ITEM_N sums in registers.
//
//                           TILE_N
//                     +----------------+
//                  B  |                | TILE_K
//                     +----------------+
//           TILE_K
//          +------+   +-------+--------+      a wave, LANES_M x LANES_N items:
//          |      |   | wave  | wave   |        +-----+-----+
//   TILE_M |  A   |   +-------+--------+        |#....|#....|   # one item's sums: squares of VECTOR,
//          |      |   | wave  | wave   |        +-----+-----+     spread out so that neighbours read
//          +------+   +-------+--------+        |#....|#....|     neighbouring local memory
//                                               +-----+-----+
// Waves only shape the layout. Every exchange between items passes a barrier.

// Tiles lie in local memory as [depth][x]. One that is stored along k is transposed on its way in,
// and PAD keeps those writes out of each other's banks.
#define A_PITCH ((TILE_M + (A_ALONG_K ? PAD : 0)) / VECTOR)
#define B_PITCH ((TILE_N + (B_ALONG_K ? PAD : 0)) / VECTOR)
#define B_START (TILE_K * A_PITCH)
#define BUFFER_VECTORS (TILE_K * (A_PITCH + B_PITCH))
#define VECTORS_M (ITEM_M / VECTOR)
#define VECTORS_N (ITEM_N / VECTOR)

#if CHUNK == 1
typedef element chunk;
#define load_chunk load_element
#define chunk_element(value, index) (value)
#else
typedef vec chunk;
#define load_chunk load_aligned
#define chunk_element element_of
#endif

// Global memory to registers. Terms from `terms` on read as zero.
INLINE void fetch(chunk *chunks, const __global stored *restrict corner, const uint *offsets, const int terms,
                  const int extent, const bool along_k) {
    EACH_CHUNK(i, extent) {
        const place at = chunk_place(i, extent, along_k);
        const bool wanted = at.exists && (terms == TILE_K || at.depth < terms);
        chunks[i] = wanted ? load_chunk(corner + offsets[i]) : (chunk)(0);
    }
}

// Registers to local memory.
INLINE void stash(__local vec *tile, const int pitch, const chunk *chunks, const int extent, const bool along_k,
                  const bool conjugate) {
    EACH_CHUNK(i, extent) {
        const place at = chunk_place(i, extent, along_k);
        __local element *to = (__local element *)tile + at.depth * pitch * VECTOR + at.x;
        chunk value = chunks[i];
#if COMPLEX
        if (conjugate) value.odd = -value.odd;
#endif
        if (at.exists && along_k) {
            UNROLLED for (int d = 0; d < CHUNK; d++) to[d * pitch * VECTOR] = chunk_element(value, d);
        } else if (at.exists) {
            *(__local chunk *)to = value;
        }
    }
}

// One depth of this item's rows of A and columns of B.
typedef struct {
    vec a[VECTORS_M], b[VECTORS_N];
} fragment;

INLINE void read_fragment(fragment *to, const __local vec *a, const __local vec *b, const int depth) {
    UNROLLED for (int i = 0; i < VECTORS_M; i++) to->a[i] = a[depth * A_PITCH + i * LANES_M];
    UNROLLED for (int j = 0; j < VECTORS_N; j++) to->b[j] = b[depth * B_PITCH + j * LANES_N];
}

// Goes to and fro along the item's longer side. Each product then shares a factor with the one before,
// which spares a read from the register file. These are two loops because Mesa unrolls none of over 32 rounds.
#define LONG_SIDE (ITEM_M < ITEM_N ? ITEM_N : ITEM_M)

INLINE void multiply(element sums[ITEM_N][ITEM_M], const fragment *terms) {
    UNROLLED for (int line = 0; line < ITEM_M * ITEM_N / LONG_SIDE; line++) {
        UNROLLED for (int step = 0; step < LONG_SIDE; step++) {
            const int along = line % 2 ? LONG_SIDE - 1 - step : step;
            const int i = ITEM_M < ITEM_N ? line : along, j = ITEM_M < ITEM_N ? along : line;
            sums[j][i] = add_product(element_of(terms->a[i / VECTOR], i % VECTOR),
                                     element_of(terms->b[j / VECTOR], j % VECTOR), sums[j][i]);
        }
    }
}

// Multiplies UNROLL depths. With PREFETCH, each fragment is read while the one before it is multiplied,
// and a tile's last one is left for after the barrier.
INLINE void multiply_depths(element sums[ITEM_N][ITEM_M], fragment terms[2], const __local vec *a,
                            const __local vec *b, const bool ends_tile) {
    UNROLLED for (int depth = 0; depth < UNROLL; depth++) {
        if (ends_tile && depth + PREFETCH == UNROLL) break;
        read_fragment(&terms[(depth + PREFETCH) % 2], a, b, depth + PREFETCH);
        multiply(sums, &terms[depth % 2]);
    }
}

INLINE vec vector_at(const element column[ITEM_M], const int index) {
    vec_elements elements;
    UNROLLED for (int i = 0; i < VECTOR; i++) elements.at[i] = column[index * VECTOR + i];
    return elements.whole;
}

#define ROW_OF(i) ((first_m + (i) * LANES_M) * VECTOR)
#define COLUMN_OF(j) ((first_n + (j) / VECTOR * LANES_N) * VECTOR + (j) % VECTOR)

INLINE void write_item(const destination to, element sums[ITEM_N][ITEM_M], const int first_m, const int first_n) {
    if (is_plain(to)) {
        UNROLLED for (int j = 0; j < ITEM_N; j++) {
            UNROLLED for (int i = 0; i < VECTORS_M; i++) {
                write_plain(to, ROW_OF(i), COLUMN_OF(j), vector_at(sums[j], i));
            }
        }
        return;
    }
    // The general case is long, so it is compiled for one column, and the others move up in turn.
    ROLLED for (int j = 0; j < ITEM_N; j++) {
        UNROLLED for (int i = 0; i < VECTORS_M; i++) write_sums(to, ROW_OF(i), COLUMN_OF(j), vector_at(sums[0], i));
        UNROLLED for (int next = 1; next < ITEM_N; next++) {
            UNROLLED for (int i = 0; i < ITEM_M; i++) sums[next - 1][i] = sums[next][i];
        }
    }
}

typedef struct {
    vec tiles[BUFFERS * BUFFER_VECTORS];
} local_memory;

INLINE void multiply_tile(const call all, const work mine, const operand left, const operand right,
                          __local local_memory *memory) {
    __local vec *tiles = memory->tiles;
    const int lda = left.ld, ldb = right.ld;

    // This item's first vector of rows, and of columns, within the tile.
    const uint lane = (uint)get_local_id(0) % (LANES_M * LANES_N), wave = (uint)get_local_id(0) / (LANES_M * LANES_N);
    const uint waves_m = TILE_M / (LANES_M * ITEM_M);
    const int first_m = wave % waves_m * LANES_M * VECTORS_M + lane % LANES_M;
    const int first_n = wave / waves_m * LANES_N * VECTORS_N + lane / LANES_M;

    uint a_offsets[CHUNKS(TILE_M)], b_offsets[CHUNKS(TILE_N)];
    find_chunks(a_offsets, all.m - mine.row, lda, TILE_M, A_ALONG_K);
    find_chunks(b_offsets, all.n - mine.column, ldb, TILE_N, B_ALONG_K);

    // The guarded last tile comes first.
    chunk a_chunks[CHUNKS(TILE_M)], b_chunks[CHUNKS(TILE_N)];
    fetch(a_chunks, address_of(left, mine.row, mine.last_depth, A_ALONG_K), a_offsets, mine.last_terms, TILE_M,
          A_ALONG_K);
    fetch(b_chunks, address_of(right, mine.column, mine.last_depth, B_ALONG_K), b_offsets, mine.last_terms, TILE_N,
          B_ALONG_K);
    stash(tiles, A_PITCH, a_chunks, TILE_M, A_ALONG_K, CONJUGATE_A);
    stash(tiles + B_START, B_PITCH, b_chunks, TILE_N, B_ALONG_K, CONJUGATE_B);
    const __global stored *a = address_of(left, mine.row, mine.first_depth, A_ALONG_K);
    const __global stored *b = address_of(right, mine.column, mine.first_depth, B_ALONG_K);

    element sums[ITEM_N][ITEM_M];
    UNROLLED for (int j = 0; j < ITEM_N; j++) {
        UNROLLED for (int i = 0; i < ITEM_M; i++) sums[j][i] = (element)(0);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    fragment terms[2];
    int buffer = 0;
    if (PREFETCH) read_fragment(&terms[0], tiles + first_m, tiles + B_START + first_n, 0);

    // Mesa's compiler aborts on a `do` loop with this pragma.
    ROLLED for (int steps_left = mine.steps;; steps_left--) {
        // The next tiles travel while these are multiplied.
        if (steps_left > 1) {
            fetch(a_chunks, a, a_offsets, TILE_K, TILE_M, A_ALONG_K);
            fetch(b_chunks, b, b_offsets, TILE_K, TILE_N, B_ALONG_K);
        }
        a += element_offset(0, TILE_K, lda, A_ALONG_K);
        b += element_offset(0, TILE_K, ldb, B_ALONG_K);

        // A short loop builds quickly, and compilers do not sink the loads above into it.
        const __local vec *a_lines = tiles + buffer + first_m, *b_lines = tiles + buffer + B_START + first_n;
        ROLLED for (int depth = 0; depth < TILE_K - PREFETCH * UNROLL; depth += UNROLL) {
            multiply_depths(sums, terms, a_lines, b_lines, false);
            a_lines += UNROLL * A_PITCH;
            b_lines += UNROLL * B_PITCH;
        }
        if (PREFETCH) multiply_depths(sums, terms, a_lines, b_lines, true);

        // The next tiles arrive.
#if BUFFERS == 2
        buffer = BUFFER_VECTORS - buffer;
#else
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
        stash(tiles + buffer, A_PITCH, a_chunks, TILE_M, A_ALONG_K, CONJUGATE_A);
        stash(tiles + buffer + B_START, B_PITCH, b_chunks, TILE_N, B_ALONG_K, CONJUGATE_B);
        barrier(CLK_LOCAL_MEM_FENCE);

        if (PREFETCH) {
            read_fragment(&terms[0], tiles + buffer + first_m, tiles + buffer + B_START + first_n, 0);
            multiply(sums, &terms[1]);
        }
        if (steps_left == 1) break;
    }

    write_item(destination_of(all, mine), sums, first_m, first_n);
}
