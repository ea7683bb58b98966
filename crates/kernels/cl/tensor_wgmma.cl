// Hopper's warpgroup instruction: four warps multiply 64 x 16 by 16 x n asynchronously, both from local memory.
//
//   WGMMA_MOST_N                   64, 128 or 256. A lane has half as many accumulators, and n may be less.
//   WGMMA_TYPE                     the operands' type in PTX
//   LEFT_K_MAJOR, RIGHT_K_MAJOR    the operands' layouts
//
// An operand's tile is 64 deep, and is stored as [x][depth], or as [depth][x] for each 64 x, with the 128-byte swizzle:
// in each line of 128 bytes, the index of a 16-byte chunk is XORed with the line's number.
//
// The compiler targets sm_90, which refuses wgmma. So such instructions hide in `//@` comments, and the host uncovers
// them in the PTX and builds that for sm_90a.

#define LINE_BYTES 128
#define BLOCK_BYTES (64 * LINE_BYTES)

#define ACC_4(i) "+f"(acc[i]), "+f"(acc[i + 1]), "+f"(acc[i + 2]), "+f"(acc[i + 3])
#define ACC_16(i) ACC_4(i), ACC_4(i + 4), ACC_4(i + 8), ACC_4(i + 12)
#define ACC_OPERANDS_64 ACC_16(0), ACC_16(16)
#define ACC_OPERANDS_128 ACC_OPERANDS_64, ACC_16(32), ACC_16(48)
#define ACC_OPERANDS_256 ACC_OPERANDS_128, ACC_16(64), ACC_16(80), ACC_16(96), ACC_16(112)
#define ACC_OPERANDS JOIN(ACC_OPERANDS_, WGMMA_MOST_N)

#define ACC_NAMES_16 "%3,%4,%5,%6,%7,%8,%9,%10"
#define ACC_NAMES_32 ACC_NAMES_16 ",%11,%12,%13,%14,%15,%16,%17,%18"
#define ACC_NAMES_48 ACC_NAMES_32 ",%19,%20,%21,%22,%23,%24,%25,%26"
#define ACC_NAMES_64 ACC_NAMES_48 ",%27,%28,%29,%30,%31,%32,%33,%34"
#define ACC_NAMES_80 ACC_NAMES_64 ",%35,%36,%37,%38,%39,%40,%41,%42"
#define ACC_NAMES_96 ACC_NAMES_80 ",%43,%44,%45,%46,%47,%48,%49,%50"
#define ACC_NAMES_112 ACC_NAMES_96 ",%51,%52,%53,%54,%55,%56,%57,%58"
#define ACC_NAMES_128 ACC_NAMES_112 ",%59,%60,%61,%62,%63,%64,%65,%66"
#define ACC_NAMES_144 ACC_NAMES_128 ",%67,%68,%69,%70,%71,%72,%73,%74"
#define ACC_NAMES_160 ACC_NAMES_144 ",%75,%76,%77,%78,%79,%80,%81,%82"
#define ACC_NAMES_176 ACC_NAMES_160 ",%83,%84,%85,%86,%87,%88,%89,%90"
#define ACC_NAMES_192 ACC_NAMES_176 ",%91,%92,%93,%94,%95,%96,%97,%98"
#define ACC_NAMES_208 ACC_NAMES_192 ",%99,%100,%101,%102,%103,%104,%105,%106"
#define ACC_NAMES_224 ACC_NAMES_208 ",%107,%108,%109,%110,%111,%112,%113,%114"
#define ACC_NAMES_240 ACC_NAMES_224 ",%115,%116,%117,%118,%119,%120,%121,%122"
#define ACC_NAMES_256 ACC_NAMES_240 ",%123,%124,%125,%126,%127,%128,%129,%130"

#define EACH_N_TO_64(DO) DO(16) DO(32) DO(48) DO(64)
#define EACH_N_TO_128(DO) EACH_N_TO_64(DO) DO(80) DO(96) DO(112) DO(128)
#define EACH_N_TO_256(DO) EACH_N_TO_128(DO) DO(144) DO(160) DO(176) DO(192) DO(208) DO(224) DO(240) DO(256)
#define EACH_WGMMA_N JOIN(EACH_N_TO_, WGMMA_MOST_N)

// A tile's matrix descriptor: its address, the stride between groups of 64 x (unused if K-major), the stride between
// groups of 8 lines, and the swizzle. All are in units of 16 bytes.
INLINE ulong describe(const uint tile, const bool k_major) {
    return upsample(8u * LINE_BYTES / 16 | 1u << 30, (tile & 0x3ffff) / 16 | (k_major ? 1u : BLOCK_BYTES / 16) << 16);
}

// One instruction, and the descriptors' advance by its 16 k steps.
#define WGMMA(n, accumulates)                                                                                \
    "wgmma.mma_async.sync.aligned.m64n" #n "k16.f32." PTX_TYPE "." PTX_TYPE " {" ACC_NAMES_##n "}, %0, %1, " \
    accumulates ", 1, 1, 1 - " QUOTE(LEFT_K_MAJOR) ", 1 - " QUOTE(RIGHT_K_MAJOR) ";"                         \
    ADVANCE("%0", LEFT_K_MAJOR) ADVANCE("%1", RIGHT_K_MAJOR)
#define ADVANCE(descriptor, k_major) \
    "{.reg .b32 low, high; mov.b64 {low, high}, " descriptor "; add.u32 low, low, (" QUOTE(k_major) " ? 2 : 128);" \
    "mov.b64 " descriptor ", {low, high};}"

// The descriptors and the flag are outputs only so that their numbers do not depend on how many accumulators there are.
#define WGMMA_CASE(n)                                                              \
    case n:                                                                        \
        asm volatile("//@{.reg .pred p; setp.ne.u32 p, %2, 0;"                     \
                     WGMMA(n, "p") WGMMA(n, "1") WGMMA(n, "1") WGMMA(n, "1") "}"   \
                     : "+l"(left), "+l"(right), "+r"(accumulates), ACC_OPERANDS);  \
        break;

// Starts acc = left * right for a whole k-tile, or += if `accumulates` is not 0. `n` must be a constant.
INLINE void start_wgmmas(float *acc, const int n, const uint left_tile, const uint right_tile, uint accumulates) {
    ulong left = describe(left_tile, LEFT_K_MAJOR), right = describe(right_tile, RIGHT_K_MAJOR);
    switch (n) { EACH_WGMMA_N(WGMMA_CASE) }
}

// The instructions between these two form a group.
INLINE void begin_wgmmas(void) { asm volatile("//@wgmma.fence.sync.aligned;" ::: "memory"); }
INLINE void commit_wgmmas(void) { asm volatile("//@wgmma.commit_group.sync.aligned;" ::: "memory"); }

INLINE void await_earlier_wgmmas(void) { asm volatile("//@wgmma.wait_group.sync.aligned 1;" ::: "memory"); }

// The accumulators are operands here, so that the compiler cannot read them before the wait.
INLINE void await_all_wgmmas(float *acc) {
    asm volatile("//@wgmma.wait_group.sync.aligned 0;" : ACC_OPERANDS::"memory");
}
