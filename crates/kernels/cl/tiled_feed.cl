// How `tiled` moves a k-tile of A and B: from global memory to registers, and from there to local memory.
//
//   GATHERS   whether an unaligned operand is loaded by element here, and not copied by an earlier launch

// Tiles are MN-major in local memory: [depth][x]. A K-major operand is transposed as it is stored, and PAD avoids bank
// conflicts in those stores.
#define A_PITCH ((TILE_M + (A_K_MAJOR ? PAD : 0)) / VECTOR)
#define B_PITCH ((TILE_N + (B_K_MAJOR ? PAD : 0)) / VECTOR)
#define B_START (TILE_K * A_PITCH)
#define BUFFER_VECTORS (TILE_K * (A_PITCH + B_PITCH))

#if CHUNK == 1
typedef element chunk;
#define chunk_element(value, index) (value)
#else
typedef vec chunk;
#define chunk_element element_of
#endif

// Converting a chunk would wait for its load. So it stays as it was loaded until it is stored to local memory.
#if A_BITS == 16
#if CHUNK == 4
typedef uint2 a_bits;
#elif CHUNK == 2
typedef uint a_bits;
#else
typedef ushort a_bits;
#endif

INLINE chunk widened(const a_bits bits) {
    const union { a_bits whole; ushort at[CHUNK]; } narrow = {bits};
    union { chunk whole; float at[CHUNK]; } wide;
    UNROLLED for (int i = 0; i < CHUNK; i++) wide.at[i] = JOIN(A_TYPE, _widened)(narrow.at[i]);
    return wide.whole;
}
#define load_a_bits(from, depth) (*(const __global a_bits *)(from))
#define converted_a(bits, depth) widened(bits)
#define NO_A_BITS ((a_bits)(0))
#elif A_BLOCK > 1
typedef JOIN(bits, CHUNK) a_bits;
#define load_a_bits JOIN(load_bits, CHUNK)
#define converted_a JOIN(decoded, CHUNK)
#define NO_A_BITS ((a_bits){{0}})
#else
typedef chunk a_bits;
#define load_a_bits(from, depth) (*(const __global a_bits *)(from))
#define converted_a(bits, depth) (bits)
#define NO_A_BITS ((a_bits)(0))
#endif

// B has 16 bits only where A has the same type.
#if NARROW
typedef a_bits b_bits;
#define converted_b widened
#else
typedef chunk b_bits;
#define converted_b(bits) (bits)
#endif

// A work-item's share of one k-tile, on its way to local memory.
typedef struct {
    a_bits a[CHUNKS(TILE_M)];
    b_bits b[CHUNKS(TILE_N)];
} loaded_chunks;

// Where a work-item finds its chunks of A or B.
typedef struct {
    uint offsets[CHUNKS(TILE_M > TILE_N ? TILE_M : TILE_N)];
    int remaining;  // the rows or columns from the tile's first on
    bool is_gathered;
} chunk_source;

// `line_length` is the extent that is contiguous in memory.
INLINE bool needs_gathering(const __global void *corner, const uint unit_bytes, const int ld, const int line_length) {
    return GATHERS && ((uint)(size_t)corner / unit_bytes | ld | line_length) % CHUNK != 0;
}

INLINE bool exists_in(const chunk_source *source, const place at, const int index, const bool k_major,
                      const int k_steps) {
    const bool is_within_k = k_steps == TILE_K || at.depth + (k_major ? index : 0) < k_steps;
    return at.exists && is_within_k && (k_major || at.x + index < source->remaining);
}

// Elements that do not exist keep their value, which is 0 at first.
#define GATHER(bits, unit, to, corner, source, extent, k_major, k_steps)                                   \
    EACH_CHUNK(i, extent) {                                                                                \
        const place at = chunk_place(i, extent, k_major);                                                  \
        union { bits whole; unit at[CHUNK]; } some = {to[i]};                                              \
        UNROLLED for (int e = 0; e < CHUNK; e++) {                                                         \
            if (exists_in(source, at, e, k_major, k_steps)) some.at[e] = (corner + source->offsets[i])[e]; \
        }                                                                                                  \
        to[i] = some.whole;                                                                                \
    }

// Global memory to registers, for the k-tile at `depth`. k indices from `k_steps` on read as zero.
INLINE void load_from_a(a_bits *to, const __global stored_a *restrict corner, const chunk_source *source,
                        const int depth, const int k_steps) {
#if GATHERS && A_BLOCK == 1
    if (source->is_gathered) {
        GATHER(a_bits, stored_a, to, corner, source, TILE_M, A_K_MAJOR, k_steps)
        return;
    }
#endif
    EACH_CHUNK(i, TILE_M) {
        const place at = chunk_place(i, TILE_M, A_K_MAJOR);
        const bool wanted = at.exists && (k_steps == TILE_K || at.depth < k_steps);
        to[i] = wanted ? load_a_bits(corner + source->offsets[i], depth + at.depth) : NO_A_BITS;
    }
}

INLINE void load_from_b(b_bits *to, const __global stored *restrict corner, const chunk_source *source,
                        const int k_steps) {
#if GATHERS
    if (source->is_gathered) {
        GATHER(b_bits, stored, to, corner, source, TILE_N, B_K_MAJOR, k_steps)
        return;
    }
#endif
    EACH_CHUNK(i, TILE_N) {
        const place at = chunk_place(i, TILE_N, B_K_MAJOR);
        const bool wanted = at.exists && (k_steps == TILE_K || at.depth < k_steps);
        to[i] = wanted ? *(const __global b_bits *)(corner + source->offsets[i]) : (b_bits)(0);
    }
}

// Complex elements lie in local memory as (re, re, im, im). An element's parts are then read into registers of one bank,
// and on NVIDIA's chips far fewer multiply-adds have a bank conflict.
#define PLANAR (COMPLEX && VECTOR == 2)

INLINE void store_element_at(__local element *to, const uint x, const element value) {
#if PLANAR
    __local real *parts = (__local real *)to - x % 2;
    parts[0] = value.x;
    parts[2] = value.y;
#else
    *to = value;
#endif
}

INLINE void store_chunk(__local vec *tile, const int pitch, const place at, chunk value, const bool k_major,
                        const bool conjugate) {
    if (!at.exists) return;
#if COMPLEX
    if (conjugate) value.odd = -value.odd;
#endif
    __local element *to = (__local element *)tile + at.depth * pitch * VECTOR + at.x;
    if (k_major || CHUNK == 1) {
        UNROLLED for (int d = 0; d < CHUNK; d++) store_element_at(to + d * pitch * VECTOR, at.x, chunk_element(value, d));
        return;
    }
#if PLANAR && CHUNK == 2
    value = value.s0213;
#endif
    *(__local chunk *)to = value;
}

// Registers to local memory, for the k-tile at `depth`.
INLINE void store_local(__local vec *tiles, const loaded_chunks *from, const int depth) {
    EACH_CHUNK(i, TILE_M) {
        const place at = chunk_place(i, TILE_M, A_K_MAJOR);
        store_chunk(tiles, A_PITCH, at, converted_a(from->a[i], depth + at.depth), A_K_MAJOR, CONJUGATE_A);
    }
    EACH_CHUNK(i, TILE_N) {
        const place at = chunk_place(i, TILE_N, B_K_MAJOR);
        store_chunk(tiles + B_START, B_PITCH, at, converted_b(from->b[i]), B_K_MAJOR, CONJUGATE_B);
    }
}
