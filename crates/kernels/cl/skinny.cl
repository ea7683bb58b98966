// skinny: for a short m or n, where the product is bound by reading the other operand once, and for tiny products.
// Work-items read straight from global memory, 16 bytes at a time. k is sliced across LANES_K lanes, so that few rows
// still keep many loads in flight, and the lanes reduce their accumulators through local memory at the end.
//
//               DEPTH
//              +-----+-----+-----+-----+-----+-----+--       +--+
//       ITEM_M |  0  |  1  |  2  |  3  |  0  |  1  |    x    |  |      lanes 0 to LANES_K - 1 are interleaved along k
//              +-----+-----+-----+-----+-----+-----+--       |B |
//              |  4  |  5  |  6  |  7  |  4  |  5  |         |  |
//              +-----+-----+-----+-----+-----+-----+--       +--+
//                                 A                         ITEM_N
//
// Nothing is copied first: an unaligned operand is read with scalar loads.

#define LANES (LANES_M * LANES_N * LANES_K)
#define VECTORS_M (ITEM_M / VECTOR)

// Either operand's facts.
#define EXTENT(is_a) ((is_a) ? ITEM_M : ITEM_N)
#define K_MAJOR(is_a) ((is_a) ? A_K_MAJOR : B_K_MAJOR)
#define BYTES(is_a) ((int)((is_a) ? sizeof(stored_a) : sizeof(stored)))
#define WIDEST(is_a) (16 / BYTES(is_a))

// The result of one load. Elements of 16 bits stay packed in pairs until they are used, since unpacking would stall on
// the load.
typedef union {
    uint4 sixteen_bytes;
    uint2 eight_bytes;
    uint four_bytes;
    uint pairs[4];
    element elements[16 / sizeof(element)];
} chunk;

INLINE void put(chunk *to, const int index, const __global void *from, const bool is_a) {
    if (BYTES(is_a) == 2) {
        const uint bits = *(const __global ushort *)from;
        to->pairs[index / 2] = index % 2 ? to->pairs[index / 2] | bits << 16 : bits;
    } else {
        to->elements[index] = *(const __global element *)from;
    }
}

// B has 16 bits only where A has the same type.
INLINE element take(const chunk *from, const int index, const bool is_a) {
#if A_BITS == 16
    if (BYTES(is_a) == 2) return JOIN(A_TYPE, _widened)(from->pairs[index / 2] >> index % 2 * 16);
#endif
    return from->elements[index];
}

// A block of EXTENT x DEPTH is stored as contiguous lines, and each line is read in chunks of WIDTH elements.
#define LINE(is_a) (K_MAJOR(is_a) ? DEPTH : EXTENT(is_a))
#define WIDTH(is_a) (LINE(is_a) < WIDEST(is_a) ? LINE(is_a) : WIDEST(is_a))
#define CHUNKS(is_a) (EXTENT(is_a) * DEPTH / WIDTH(is_a))
#define A_CHUNKS CHUNKS(true)
#define B_CHUNKS CHUNKS(false)
// The bounds are constant before inlining. Otherwise some compilers keep the loop and spill its arrays.
#define EACH_CHUNK(i, is_a) \
    UNROLLED for (int i = 0; i < (A_CHUNKS > B_CHUNKS ? A_CHUNKS : B_CHUNKS); i++) if (i < CHUNKS(is_a))

// One item's rows of A, or columns of B, of which the matrix has `size`.
typedef struct {
    operand matrix;
    int first, size;
    bool is_aligned;
} strip;

INLINE const __global void *address_in(const operand matrix, const int x, const int depth, const bool is_a) {
    if (is_a) return address_in_a(matrix, x, depth);
    return address_of(matrix, x, depth, B_K_MAJOR);
}

INLINE strip strip_of(const operand matrix, const int first, const int size, const bool is_a) {
    const uint start = (size_t)address_in(matrix, 0, 0, is_a) / BYTES(is_a);
    const strip result = {matrix, first, size, (start | matrix.ld | (K_MAJOR(is_a) ? 0 : size)) % WIDTH(is_a) == 0};
    return result;
}

// Rows or columns past the edge are clamped to the last valid one.
INLINE void load_block(chunk *block, const strip from, const int depth, const bool is_a) {
    const int width = WIDTH(is_a), in_line = LINE(is_a) / width, bytes = width * BYTES(is_a);
    const bool k_major = K_MAJOR(is_a);
    if (width > 1 && from.is_aligned) {
        EACH_CHUNK(i, is_a) {
            const int line = i / in_line, within = i % in_line * width;
            const int x = min(from.first + (k_major ? line : within), from.size - (k_major ? 1 : width));
            const __global void *at = address_in(from.matrix, x, depth + (k_major ? within : line), is_a);
            if (bytes == 16) block[i].sixteen_bytes = *(const __global uint4 *)at;
            if (bytes == 8) block[i].eight_bytes = *(const __global uint2 *)at;
            if (bytes == 4) block[i].four_bytes = *(const __global uint *)at;
        }
        return;
    }
    EACH_CHUNK(i, is_a) {
        UNROLLED for (int e = 0; e < WIDEST(true); e++) {
            const int line = i / in_line, within = i % in_line * width + e;
            const int x = min(from.first + (k_major ? line : within), from.size - 1);
            const __global void *at = address_in(from.matrix, x, depth + (k_major ? within : line), is_a);
            if (e < width) put(&block[i], e, at, is_a);
        }
    }
}

INLINE element element_in(const chunk *block, const int x, const int depth, const bool is_a) {
    const int index = K_MAJOR(is_a) ? x * DEPTH + depth : depth * EXTENT(is_a) + x;
    return take(&block[index / WIDTH(is_a)], index % WIDTH(is_a), is_a);
}

typedef struct {
    vec_elements at[ITEM_N][VECTORS_M];
} accumulators;

INLINE void outer_product(accumulators *acc, const element a[ITEM_M], const element b[ITEM_N]) {
    UNROLLED for (int j = 0; j < ITEM_N; j++) {
        UNROLLED for (int i = 0; i < ITEM_M; i++) {
            acc->at[j][i / VECTOR].at[i % VECTOR] = add_product(
                conjugated(a[i], CONJUGATE_A), conjugated(b[j], CONJUGATE_B), acc->at[j][i / VECTOR].at[i % VECTOR]);
        }
    }
}

// Issues the loads of all `passes` before it uses the first, so that their latencies overlap.
INLINE void add_blocks(accumulators *acc, const strip rows, const strip columns, const int depth, const int passes) {
    chunk a_blocks[UNROLL][A_CHUNKS], b_blocks[UNROLL][B_CHUNKS];
    UNROLLED for (int pass = 0; pass < UNROLL; pass++) {
        if (pass < passes) load_block(a_blocks[pass], rows, depth + pass * LANES_K * DEPTH, true);
    }
    UNROLLED for (int pass = 0; pass < UNROLL; pass++) {
        if (pass < passes) load_block(b_blocks[pass], columns, depth + pass * LANES_K * DEPTH, false);
    }
    UNROLLED for (int pass = 0; pass < UNROLL; pass++) {
        UNROLLED for (int d = 0; d < DEPTH; d++) {
            if (pass >= passes) continue;
            element a[ITEM_M], b[ITEM_N];
            UNROLLED for (int i = 0; i < ITEM_M; i++) a[i] = element_in(a_blocks[pass], i, d, true);
            UNROLLED for (int j = 0; j < ITEM_N; j++) b[j] = element_in(b_blocks[pass], j, d, false);
            outer_product(acc, a, b);
        }
    }
}

INLINE element element_at(const strip from, const int x, const int depth, const bool is_a) {
    const __global void *at = address_in(from.matrix, min(from.first + x, from.size - 1), depth, is_a);
    return is_a ? load_a_element(at, depth) : load_element(at);
}

typedef struct {
    vec partials[ITEM_N * VECTORS_M][LANES_K > 1 ? GROUP / 2 : 1];
} local_memory;

// A tree reduction over the lanes along k, which leaves the total in lane 0. `block` numbers the group's blocks of C.
INLINE void reduce_lanes(accumulators *acc, const uint block, const uint lane_k, __local local_memory *memory) {
    ROLLED for (uint half_way = LANES_K / 2; half_way > 0; half_way /= 2) {
        const uint other = lane_k % half_way;
        const uint slot = K_FIRST ? block * (LANES_K / 2) + other : other * (GROUP / LANES_K) + block;
        if (lane_k / half_way == 1) {
            UNROLLED for (int j = 0; j < ITEM_N; j++) {
                UNROLLED for (int i = 0; i < VECTORS_M; i++) {
                    memory->partials[j * VECTORS_M + i][slot] = acc->at[j][i].whole;
                }
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane_k < half_way) {
            UNROLLED for (int j = 0; j < ITEM_N; j++) {
                UNROLLED for (int i = 0; i < VECTORS_M; i++) {
                    acc->at[j][i].whole += memory->partials[j * VECTORS_M + i][slot];
                }
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

INLINE void multiply_tile(const gemm_args args, const work_tile work, const operand op_a, const operand op_b,
                          __local local_memory *memory) {
    // K_FIRST chooses the lane order in which loads of the larger operand coalesce.
    const uint lane = (uint)get_local_id(0) % LANES, in_tile = K_FIRST ? lane / LANES_K : lane % (LANES_M * LANES_N);
    const uint lane_k = K_FIRST ? lane % LANES_K : lane / (LANES_M * LANES_N);
    const int row = in_tile % LANES_M * ITEM_M, column = in_tile / LANES_M * ITEM_N;
    const strip rows = strip_of(op_a, work.row + row, args.m, true);
    const strip columns = strip_of(op_b, work.column + column, args.n, false);

    accumulators acc;
    UNROLLED for (int j = 0; j < ITEM_N; j++) {
        UNROLLED for (int i = 0; i < VECTORS_M; i++) acc.at[j][i].whole = (vec)(0);
    }

    // Main loop over whole k-tiles, then the remaining blocks of DEPTH, then the remaining k steps.
    const int end = end_depth(work);
    int depth = work.first_depth + lane_k * DEPTH;
    ROLLED for (; depth + TILE_K - (LANES_K - 1) * DEPTH <= end; depth += TILE_K) {
        add_blocks(&acc, rows, columns, depth, UNROLL);
    }
    ROLLED for (; UNROLL > 1 && depth + DEPTH <= end; depth += LANES_K * DEPTH) {
        add_blocks(&acc, rows, columns, depth, 1);
    }
    ROLLED for (; DEPTH > 1 && depth < end; depth++) {
        element a[ITEM_M], b[ITEM_N];
        UNROLLED for (int i = 0; i < ITEM_M; i++) a[i] = element_at(rows, i, depth, true);
        UNROLLED for (int j = 0; j < ITEM_N; j++) b[j] = element_at(columns, j, depth, false);
        outer_product(&acc, a, b);
    }

#if LANES_K > 1
    reduce_lanes(&acc, (uint)get_local_id(0) / LANES * (LANES_M * LANES_N) + in_tile, lane_k, memory);
#endif
    if (lane_k > 0) return;
    const epilogue to = epilogue_of(args, work);
    // The epilogue is much code, so it is compiled once, for column 0, and the other columns shift down to it.
    ROLLED for (int j = 0; j < min(to.columns - column, ITEM_N); j++) {
        UNROLLED for (int i = 0; i < VECTORS_M; i++) {
            store_accumulators(to, row + i * VECTOR, column + j, acc.at[0][i].whole);
            UNROLLED for (int next = 1; next < ITEM_N; next++) acc.at[next - 1][i] = acc.at[next][i];
        }
    }
}
