/* Wrong calls, and the status that each must get. It passes with the real CLBlast too. */
#include "device.h"

/* Row-major, with A of 2 x 4, B of 4 x 3 and C of 2 x 3 at offset 0 of buffers that are just long enough. */
typedef struct {
    size_t m, n, k;
    CLBlastTranspose transpose_a;
    float alpha;
    cl_mem buffers[3];
    size_t offsets[3], leading[3];
} call;

static CLBlastStatusCode plain(call c) {
    return CLBlastSgemm(CLBlastLayoutRowMajor, c.transpose_a, CLBlastTransposeNo, c.m, c.n, c.k, c.alpha, c.buffers[0],
                        c.offsets[0], c.leading[0], c.buffers[1], c.offsets[1], c.leading[1], 0, c.buffers[2],
                        c.offsets[2], c.leading[2], &queue, NULL);
}

static CLBlastStatusCode strided(call c, size_t batch, size_t stride_c) {
    return CLBlastSgemmStridedBatched(CLBlastLayoutRowMajor, c.transpose_a, CLBlastTransposeNo, c.m, c.n, c.k, c.alpha,
                                      c.buffers[0], c.offsets[0], c.leading[0], 0, c.buffers[1], c.offsets[1],
                                      c.leading[1], 0, 0, c.buffers[2], c.offsets[2], c.leading[2], stride_c, batch,
                                      &queue, NULL);
}

static CLBlastStatusCode listed(call c, size_t batch) {
    const float beta = 0;
    return CLBlastSgemmBatched(CLBlastLayoutRowMajor, c.transpose_a, CLBlastTransposeNo, c.m, c.n, c.k, &c.alpha,
                               c.buffers[0], &c.offsets[0], c.leading[0], c.buffers[1], &c.offsets[1], c.leading[1],
                               &beta, c.buffers[2], &c.offsets[2], c.leading[2], batch, &queue, NULL);
}

/* Makes a change to a sound call, and tries it in all three routines. */
#define ANSWERS(change, status)                                                                                        \
    do {                                                                                                               \
        call c = sound;                                                                                                \
        change;                                                                                                        \
        CHECK(plain(c) == status);                                                                                     \
        CHECK(strided(c, 1, 6) == status);                                                                             \
        CHECK(listed(c, 1) == status);                                                                                 \
    } while (0)

int main(void) {
    open_device(0);
    float zeros[12] = {0};
    const call sound = {
        .m = 2, .n = 3, .k = 4, .transpose_a = CLBlastTransposeNo, .alpha = 1,
        .buffers = {upload(zeros, 8 * sizeof(float)), upload(zeros, 12 * sizeof(float)), upload(zeros, 6 * sizeof(float))},
        .leading = {4, 3, 3},
    };
    ANSWERS(c.m = 0, CLBlastInvalidDimension);
    ANSWERS(c.k = 0, CLBlastInvalidDimension);
    for (int operand = 0; operand < 2; operand++) {
        const CLBlastStatusCode status = operand == 0 ? CLBlastInvalidLeadDimA : CLBlastInvalidLeadDimB;
        call overlapping = sound;
        overlapping.leading[operand]--;
        CHECK(plain(overlapping) == status);
        CHECK(strided(overlapping, 1, 6) == status);
        /* CLBlast lets the lines of listed matrices overlap, and we leave such a call to it. */
        CHECK(listed(overlapping, 1) == (getenv("WITHOUT_CLBLAST") ? status : CLBlastSuccess));
    }
    ANSWERS(c.leading[2] = 2, CLBlastInvalidLeadDimC);
    ANSWERS(c.offsets[0] = 1, CLBlastInsufficientMemoryA);
    ANSWERS(c.offsets[1] = 1, CLBlastInsufficientMemoryB);
    ANSWERS(c.offsets[2] = 1, CLBlastInsufficientMemoryC);
    ANSWERS(c.buffers[0] = NULL, CLBlastInvalidMatrixA);
    ANSWERS(c.buffers[1] = NULL, CLBlastInvalidMatrixB);
    ANSWERS(c.buffers[2] = NULL, CLBlastInvalidMatrixC);
    ANSWERS(c.transpose_a = CLBlastTransposeYes, CLBlastInsufficientMemoryA);
    ANSWERS((c.alpha = 0, c.offsets[1] = 1), CLBlastInsufficientMemoryB);
    ANSWERS((c.offsets[0] = 1, c.leading[1] = 2), CLBlastInsufficientMemoryA);
    CHECK(strided(sound, 2, 6) == CLBlastInsufficientMemoryC);
    CHECK(strided(sound, 0, 0) == CLBlastInvalidBatchCount);
    CHECK(listed(sound, 0) == CLBlastInvalidBatchCount);
    puts("right");
    return 0;
}
