// Hopper's tensor memory accelerator (TMA), and the mbarriers on which its loads complete. Elements have 16 bits, and
// addresses in local memory are plain numbers. Lines behind `//@` are for sm_90a, as in `tensor_wgmma.cl`.

#define LOCAL_ADDRESS(pointer) ((uint)(size_t)(pointer))

INLINE uint lane_id(void) { return (uint)get_local_id(0) % 32; }

// The compiler knows the result to be the same in all lanes, and can keep it in the uniform registers from which TMA
// and wgmma take their operands.
INLINE uint from_lane(const uint value, const uint lane) {
    uint result;
    asm volatile("shfl.sync.idx.b32 %0, %1, %2, 31, 0xffffffff;" : "=r"(result) : "r"(value), "r"(lane));
    return result;
}

// True in one lane of the warp, and always in the same one.
INLINE bool is_elected(void) {
    uint elected;
    asm volatile("{.reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p;}" : "=r"(elected));
    return elected;
}

// ---- An mbarrier ends a phase once enough work-items have arrived and all expected bytes are loaded ----

typedef ulong mbarrier;

INLINE void init_mbarriers(__local mbarrier *first, const int count, const uint arrivals) {
    UNROLLED for (int i = 0; i < count; i++) {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;"
                     :: "r"(LOCAL_ADDRESS(first + i)), "r"(arrivals) : "memory");
    }
}

// One arrival for the whole warp. A predicate in place of a branch keeps the warp converged for wgmma.
INLINE void arrive_if(__local mbarrier *at, const bool condition) {
    asm volatile("{.reg .pred p; setp.ne.u32 p, %1, 0; @p mbarrier.arrive.shared::cta.b64 _, [%0];}"
                 :: "r"(LOCAL_ADDRESS(at)), "r"((uint)(condition && lane_id() == 0)) : "memory");
}

INLINE void arrive_and_expect(__local mbarrier *at, const uint bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
                 :: "r"(LOCAL_ADDRESS(at)), "r"(bytes) : "memory");
}

// Waits for the end of the latest phase with this parity. The first phase has parity 0, so on a new mbarrier a wait
// for parity 1 returns at once.
INLINE void await_phase(__local mbarrier *at, const uint parity) {
    asm volatile("{.reg .pred done; AGAIN: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1; @!done bra AGAIN;}"
                 :: "r"(LOCAL_ADDRESS(at)), "r"(parity) : "memory");
}

// Starts to copy 16 bytes by cp.async, or to write as many zeros.
INLINE void copy_or_zero(const uint to, const __global stored *from, const bool exists) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"((ulong)from), "r"(exists ? 16 : 0)
                 : "memory");
}

// One arrival for the whole warp, and the phase also waits for the copies that its lanes have started.
INLINE void arrive_after_copies(__local mbarrier *at) {
    asm volatile("cp.async.mbarrier.arrive.shared::cta.b64 [%0];" ::"r"(LOCAL_ADDRESS(at)) : "memory");
    SYNC_WARP();
    arrive_if(at, true);
}

// ---- A tensor map describes a matrix, and the box that one instruction copies: 64 rows of some columns ----

// OpenCL has no host function that encodes one, and does not tell the host a buffer's address. So a kernel builds its
// own maps in local memory and publishes them in a scratch buffer.
typedef struct {
    uint words[32];
} tensor_map;

#define SET_FIELD(field, rest) "//@tensormap.replace.tile." field ".shared::cta.b1024.b32 [%0], " rest ";\n"
#define SET_WIDE_FIELD(field, rest) "//@tensormap.replace.tile." field ".shared::cta.b1024.b64 [%0], " rest ";\n"

// Elements in 16 bytes, of which TMA needs each address and stride to be a multiple.
#define TMA_ALIGNMENT 8

// A whole warp calls this, and the others may use the map after a barrier. Its third dimension advances by 16 bytes, so
// that coordinate is the matrix's offset in `buffer`, and one map serves a batch with any stride or list of offsets.
INLINE void build_map(__global tensor_map *map, __local tensor_map *draft, const __global stored *buffer,
                      const int rows, const int columns, const int ld, const int box_columns) {
    draft->words[lane_id()] = 0;
    SYNC_WARP();
    if (is_elected()) {
        // The rank counts from 0. Type 1 is any 16 bits, and swizzle 3 is that of 128 bytes.
        asm volatile(SET_WIDE_FIELD("global_address", "%1") SET_FIELD("rank", "2")
                     SET_FIELD("elemtype", "1") SET_FIELD("swizzle_mode", "3")
                     SET_FIELD("global_dim", "0, %2") SET_FIELD("global_dim", "1, %3")
                     SET_FIELD("global_dim", "2, 0x7fffffff")
                     SET_WIDE_FIELD("global_stride", "0, %4") SET_WIDE_FIELD("global_stride", "1, 16")
                     SET_FIELD("box_dim", "0, 64") SET_FIELD("box_dim", "1, %5") SET_FIELD("box_dim", "2, 1")
                     SET_FIELD("element_stride", "0, 1") SET_FIELD("element_stride", "1, 1")
                     SET_FIELD("element_stride", "2, 1")
                     :: "r"(LOCAL_ADDRESS(draft)), "l"((ulong)buffer), "r"(rows), "r"(columns),
                        "l"((ulong)(ld * sizeof(stored))), "r"(box_columns) : "memory");
    }
    SYNC_WARP();
    // The second fence also drops what TMA has cached of an earlier call's map at this address.
    asm volatile("//@tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned "
                 "[%0], [%1], 128; fence.proxy.tensormap::generic.acquire.gpu [%0], 128;"
                 :: "l"((ulong)map), "r"(LOCAL_ADDRESS(draft)) : "memory");
}

// ---- Copying a box. Elements beyond the matrix are loaded as zeros, and are not stored. ----

typedef struct {
    const __global tensor_map *map;
    int row, column;
    uint start;  // the matrix's offset, in units of TMA_ALIGNMENT
} box;

#define BOX_OPERANDS(at) "l"((ulong)(at).map), "r"((at).row), "r"((at).column), "r"((at).start)

// Data that is read only once leaves the L2 cache first.
INLINE ulong cache_policy(const bool is_read_once) {
    ulong evict_first, usual;
    asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(evict_first));
    asm("createpolicy.fractional.L2::evict_unchanged.b64 %0;" : "=l"(usual));
    return is_read_once ? evict_first : usual;
}

// A destination in `shared::cta` needs PTX 8.6. So older assemblers, which encode a map's strides wrongly, refuse the
// program.
INLINE void load_box(const uint to, const box from, __local mbarrier *loaded, const ulong policy) {
    asm volatile("//@cp.async.bulk.tensor.3d.shared::cta.global.mbarrier::complete_tx::bytes.L2::cache_hint "
                 "[%4], [%0, {%1, %2, %3}], [%5], %6;"
                 :: BOX_OPERANDS(from), "r"(to), "r"(LOCAL_ADDRESS(loaded)), "l"(policy) : "memory");
}

INLINE void prefetch_box(const box from) {
    asm volatile("//@cp.async.bulk.prefetch.tensor.3d.L2.global [%0, {%1, %2, %3}];" ::BOX_OPERANDS(from));
}

INLINE void store_box(const box to, const uint from) {
    asm volatile("//@cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%1, %2, %3}], [%4];"
                 :: BOX_OPERANDS(to), "r"(from) : "memory");
}

// Ends this work-item's group of stores, which may be empty.
INLINE void commit_stores(void) { asm volatile("cp.async.bulk.commit_group;" ::: "memory"); }

// Waits until all but this work-item's last `pending` groups have read their local memory.
#define AWAIT_STORES(pending) asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(pending) : "memory")

// Orders ordinary writes to local memory, and those of cp.async, before the accesses of TMA and wgmma.
INLINE void fence_async_proxy(void) { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }
