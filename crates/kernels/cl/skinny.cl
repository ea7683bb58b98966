// skinny: for a short m or n, where reading the other operand once is all the work, and for tiny products.
// Items read straight from global memory, 16 bytes at a time. They also share out the terms of each sum, so that
// few rows still keep many loads in flight, and add up their shares at the end.
//
//               DEPTH
//              +-----+-----+-----+-----+-----+-----+--       +--+
//       ITEM_M |  0  |  1  |  2  |  3  |  0  |  1  |    x    |  |      lanes 0 to LANES_K - 1 take turns along k
//              +-----+-----+-----+-----+-----+-----+--       |B |
//              |  4  |  5  |  6  |  7  |  4  |  5  |         |  |
//              +-----+-----+-----+-----+-----+-----+--       +--+
//                                 A                         ITEM_N
//
// Nothing is ever copied first: an operand that is not aligned is read element by element.

#define LANES (LANES_M * LANES_N * LANES_K)
#define VECTORS_M (ITEM_M / VECTOR)
#define WIDEST (16 / (int)sizeof(stored))

// What one load brings. Halves stay in pairs until they are used: unpacking them sooner would wait for the load.
#if HALF
typedef uint word;
#else
typedef element word;
#endif
#define IN_WORD (HALF ? 2 : 1)

typedef union {
    uint4 sixteen_bytes;
    uint2 eight_bytes;
    uint four_bytes;
    word words[WIDEST / IN_WORD];
} run;

INLINE void put(run *to, const int index, const stored x) {
#if HALF
    to->words[index / 2] = index % 2 ? to->words[index / 2] | (uint)x << 16 : x;
#else
    to->words[index] = x;
#endif
}

INLINE element take(const run *from, const int index) {
#if HALF
    return widened((ushort)(from->words[index / 2] >> index % 2 * 16));
#else
    return from->words[index];
#endif
}

// A block of `extent` x DEPTH is stored as lines, and each line is read in runs of WIDTH.
#define LINE(extent, along_k) ((along_k) ? DEPTH : (extent))
#define WIDTH(extent, along_k) (LINE(extent, along_k) < WIDEST ? LINE(extent, along_k) : WIDEST)
#define RUNS(extent, along_k) ((extent) * DEPTH / WIDTH(extent, along_k))
#define A_RUNS RUNS(ITEM_M, A_ALONG_K)
#define B_RUNS RUNS(ITEM_N, B_ALONG_K)
// The bound is a constant even before inlining, or a compiler may keep the loop and move its arrays to memory.
#define EACH_RUN(i, extent, along_k) \
    UNROLLED for (int i = 0; i < (A_RUNS > B_RUNS ? A_RUNS : B_RUNS); i++) if (i < RUNS(extent, along_k))

// One item's rows of A, or columns of B, of which the matrix has `size`.
typedef struct {
    operand matrix;
    int first, size;
    bool is_aligned;
} strip;

INLINE strip strip_of(const operand matrix, const int first, const int size, const int extent, const bool along_k) {
    const uint bits = (uint)matrix.start | matrix.ld | (along_k ? 0 : size);
    const strip mine = {matrix, first, size, bits % WIDTH(extent, along_k) == 0};
    return mine;
}

// The last row or column stands in for those beyond it.
INLINE void load_block(run *block, const strip from, const int depth, const int extent, const bool along_k) {
    const int width = WIDTH(extent, along_k), in_line = LINE(extent, along_k) / width, bytes = width * sizeof(stored);
    if (width > 1 && from.is_aligned) {
        EACH_RUN(i, extent, along_k) {
            const int line = i / in_line, within = i % in_line * width;
            const int x = min(from.first + (along_k ? line : within), from.size - (along_k ? 1 : width));
            const __global stored *at = address_of(from.matrix, x, depth + (along_k ? within : line), along_k);
            if (bytes == 16) block[i].sixteen_bytes = *(const __global uint4 *)at;
            if (bytes == 8) block[i].eight_bytes = *(const __global uint2 *)at;
            if (bytes == 4) block[i].four_bytes = *(const __global uint *)at;
        }
        return;
    }
    EACH_RUN(i, extent, along_k) {
        UNROLLED for (int e = 0; e < WIDEST; e++) {
            const int line = i / in_line, within = i % in_line * width + e;
            const int x = min(from.first + (along_k ? line : within), from.size - 1);
            if (e < width) put(&block[i], e, *address_of(from.matrix, x, depth + (along_k ? within : line), along_k));
        }
    }
}

INLINE element element_in(const run *block, const int x, const int depth, const int extent, const bool along_k) {
    const int index = along_k ? x * DEPTH + depth : depth * extent + x;
    return take(&block[index / WIDTH(extent, along_k)], index % WIDTH(extent, along_k));
}

typedef struct {
    vec_elements at[ITEM_N][VECTORS_M];
} sums;

INLINE void add_term(sums *total, const element a[ITEM_M], const element b[ITEM_N]) {
    UNROLLED for (int j = 0; j < ITEM_N; j++) {
        UNROLLED for (int i = 0; i < ITEM_M; i++) {
            total->at[j][i / VECTOR].at[i % VECTOR] = add_product(
                conjugated(a[i], CONJUGATE_A), conjugated(b[j], CONJUGATE_B), total->at[j][i / VECTOR].at[i % VECTOR]);
        }
    }
}

// Starts the loads of all `passes` before it waits for the first.
INLINE void add_blocks(sums *total, const strip rows, const strip columns, const int depth, const int passes) {
    run a_blocks[UNROLL][A_RUNS], b_blocks[UNROLL][B_RUNS];
    UNROLLED for (int pass = 0; pass < UNROLL; pass++) {
        if (pass < passes) load_block(a_blocks[pass], rows, depth + pass * LANES_K * DEPTH, ITEM_M, A_ALONG_K);
    }
    UNROLLED for (int pass = 0; pass < UNROLL; pass++) {
        if (pass < passes) load_block(b_blocks[pass], columns, depth + pass * LANES_K * DEPTH, ITEM_N, B_ALONG_K);
    }
    UNROLLED for (int pass = 0; pass < UNROLL; pass++) {
        UNROLLED for (int d = 0; d < DEPTH; d++) {
            if (pass >= passes) continue;
            element a[ITEM_M], b[ITEM_N];
            UNROLLED for (int i = 0; i < ITEM_M; i++) a[i] = element_in(a_blocks[pass], i, d, ITEM_M, A_ALONG_K);
            UNROLLED for (int j = 0; j < ITEM_N; j++) b[j] = element_in(b_blocks[pass], j, d, ITEM_N, B_ALONG_K);
            add_term(total, a, b);
        }
    }
}

INLINE element element_at(const strip from, const int x, const int depth, const bool along_k) {
    return load_element(address_of(from.matrix, min(from.first + x, from.size - 1), depth, along_k));
}

typedef struct {
    vec shares[ITEM_N * VECTORS_M][LANES_K > 1 ? GROUP / 2 : 1];
} local_memory;

// Halves the lanes along k in each round, until lane 0 has the whole sums. `block` numbers the group's blocks of C.
INLINE void add_shares(sums *total, const uint block, const uint lane_k, __local local_memory *memory) {
    ROLLED for (uint half_way = LANES_K / 2; half_way > 0; half_way /= 2) {
        const uint other = lane_k % half_way;
        const uint slot = K_FIRST ? block * (LANES_K / 2) + other : other * (GROUP / LANES_K) + block;
        if (lane_k / half_way == 1) {
            UNROLLED for (int j = 0; j < ITEM_N; j++) {
                UNROLLED for (int i = 0; i < VECTORS_M; i++) memory->shares[j * VECTORS_M + i][slot] = total->at[j][i].whole;
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane_k < half_way) {
            UNROLLED for (int j = 0; j < ITEM_N; j++) {
                UNROLLED for (int i = 0; i < VECTORS_M; i++) total->at[j][i].whole += memory->shares[j * VECTORS_M + i][slot];
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

INLINE void multiply_tile(const call all, const work mine, const operand left, const operand right,
                          __local local_memory *memory) {
    // Neighbouring items should read neighbouring addresses of the larger operand.
    const uint lane = (uint)get_local_id(0) % LANES, in_tile = K_FIRST ? lane / LANES_K : lane % (LANES_M * LANES_N);
    const uint lane_k = K_FIRST ? lane % LANES_K : lane / (LANES_M * LANES_N);
    const int row = in_tile % LANES_M * ITEM_M, column = in_tile / LANES_M * ITEM_N;
    const strip rows = strip_of(left, mine.row + row, all.m, ITEM_M, A_ALONG_K);
    const strip columns = strip_of(right, mine.column + column, all.n, ITEM_N, B_ALONG_K);

    sums total;
    UNROLLED for (int j = 0; j < ITEM_N; j++) {
        UNROLLED for (int i = 0; i < VECTORS_M; i++) total.at[j][i].whole = (vec)(0);
    }

    // Whole steps, then single blocks, then the terms that fill no block.
    const int end = end_depth(mine);
    int depth = mine.first_depth + lane_k * DEPTH;
    ROLLED for (; depth + TILE_K - (LANES_K - 1) * DEPTH <= end; depth += TILE_K) {
        add_blocks(&total, rows, columns, depth, UNROLL);
    }
    ROLLED for (; UNROLL > 1 && depth + DEPTH <= end; depth += LANES_K * DEPTH) add_blocks(&total, rows, columns, depth, 1);
    ROLLED for (; DEPTH > 1 && depth < end; depth++) {
        element a[ITEM_M], b[ITEM_N];
        UNROLLED for (int i = 0; i < ITEM_M; i++) a[i] = element_at(rows, i, depth, A_ALONG_K);
        UNROLLED for (int j = 0; j < ITEM_N; j++) b[j] = element_at(columns, j, depth, B_ALONG_K);
        add_term(&total, a, b);
    }

#if LANES_K > 1
    add_shares(&total, (uint)get_local_id(0) / LANES * (LANES_M * LANES_N) + in_tile, lane_k, memory);
#endif
    if (lane_k > 0) return;
    const destination to = destination_of(all, mine);
    UNROLLED for (int j = 0; j < ITEM_N; j++) {
        UNROLLED for (int i = 0; i < VECTORS_M; i++) write_sums(to, row + i * VECTOR, column + j, total.at[j][i].whole);
    }
}
