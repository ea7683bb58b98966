/* Runs the gemm.h of q8 or q4 weights, tn, against a plain loop. Scales are powers of two, so results are exact. */
#include "gemm.h"
#include "setup.h"

#define IS_Q4 (GEMM_PRECISION_NAME[1] == '4')

/* OFFSET and GAP are the unused bytes in front of A, and after each of its rows. */
enum { M = 37, N = 5, K = 320, BLOCK = 32, OFFSET = 6, GAP = 10 };

static cl_mem upload(void *from, size_t bytes) {
    const cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, from, NULL);
    REQUIRE(buffer);
    return buffer;
}

/* Writes a random block, and the weights that it stands for. */
static void make_block(unsigned char *block, float *weights) {
    const int exponent = rand() % 3;
    block[0] = 0;
    block[1] = (unsigned char)(0x3c + 4 * exponent); /* 1, 2 or 4 in half precision */
    for (int i = 0; i < BLOCK; i++) {
        const int value = rand() % 16 - 8;
        weights[i] = (float)(value * (1 << exponent));
        if (!IS_Q4) block[2 + i] = (unsigned char)value;
        else if (i < 16) block[2 + i] = (unsigned char)(value + 8);
        else block[2 + i - 16] |= (unsigned char)((value + 8) << 4);
    }
}

int main(void) {
    static unsigned char blocks[2 * M * K];
    static float weights[M][K], b[N][K], c[N][M], got[N][M];
    const size_t block_bytes = IS_Q4 ? 18 : 34, row_bytes = K / BLOCK * block_bytes, lda = row_bytes + GAP;
    gemm_state state;
    open_first_device();
    REQUIRE(gemm_init(&state, context, device, source_in("kernel.cl")) == CL_SUCCESS);

    for (int i = 0; i < M; i++) {
        for (int at = 0; at < K; at += BLOCK) make_block(blocks + OFFSET + i * lda + at / BLOCK * block_bytes, weights[i] + at);
    }
    for (int j = 0; j < N; j++) {
        for (int at = 0; at < K; at++) b[j][at] = (float)(rand() % 7 - 3);
        for (int i = 0; i < M; i++) c[j][i] = (float)(rand() % 7 - 3);
    }
    /* A's buffer ends with its last block. */
    const cl_mem on_a = upload(blocks, OFFSET + (M - 1) * lda + row_bytes);
    const cl_mem on_b = upload(b, sizeof b), on_c = upload(c, sizeof c);
#define CALL(k, offset, ld) gemm(&state, queue, M, N, k, 2, on_a, offset, ld, on_b, 0, K, -1, on_c, 0, M)
    REQUIRE(CALL(K - 1, OFFSET, lda) == CL_INVALID_VALUE);
    REQUIRE(CALL(K, OFFSET - 1, lda) == CL_INVALID_VALUE);
    REQUIRE(CALL(K, OFFSET, lda - 1) == CL_INVALID_VALUE);
    REQUIRE(CALL(K, OFFSET, row_bytes - 2) == CL_INVALID_VALUE);
    REQUIRE(CALL(K, OFFSET + 2, lda) == CL_INVALID_BUFFER_SIZE);
    REQUIRE(CALL(K, OFFSET, lda) == CL_SUCCESS);
    REQUIRE(clEnqueueReadBuffer(queue, on_c, CL_TRUE, 0, sizeof got, got, 0, NULL, NULL) == CL_SUCCESS);

    for (int j = 0; j < N; j++) {
        for (int i = 0; i < M; i++) {
            float sum = 0;
            for (int at = 0; at < K; at++) sum += weights[i][at] * b[j][at];
            REQUIRE(got[j][i] == 2 * sum - c[j][i]);
        }
    }
    gemm_release(&state);
    puts("right");
    return 0;
}
