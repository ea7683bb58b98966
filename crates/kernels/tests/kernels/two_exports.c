/* Runs two exports with prefixes in one program: A B, and the same with A transposed. */
#include "nn/gemm.h"
#include "tn/gemm.h"
#include "setup.h"

static void expect(cl_mem c, const float expected[4]) {
    float got[4];
    REQUIRE(clEnqueueReadBuffer(queue, c, CL_TRUE, 0, sizeof got, got, 0, NULL, NULL) == CL_SUCCESS);
    for (int i = 0; i < 4; i++) REQUIRE(got[i] == expected[i]);
}

int main(void) {
    open_first_device();

    float a_elements[] = {1, 2, 3, 4}, b_elements[] = {5, 6, 7, 8};
    const cl_mem a = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof a_elements, a_elements, NULL);
    const cl_mem b = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof b_elements, b_elements, NULL);
    const cl_mem c = clCreateBuffer(context, CL_MEM_READ_WRITE, 4 * sizeof(float), NULL, NULL);

    sgemm_nn_state plain;
    sgemm_tn_state transposing;
    REQUIRE(sgemm_nn_init(&plain, context, device, source_in("nn/kernel.cl")) == CL_SUCCESS);
    REQUIRE(sgemm_tn_init(&transposing, context, device, source_in("tn/kernel.cl")) == CL_SUCCESS);
    REQUIRE(strcmp(SGEMM_NN_TRANSPOSES, "nn") == 0 && strcmp(SGEMM_TN_TRANSPOSES, "tn") == 0);

    REQUIRE(sgemm_nn(&plain, queue, 2, 2, 2, 1, a, 0, 2, b, 0, 2, 0, c, 0, 2) == CL_SUCCESS);
    expect(c, (const float[]){23, 34, 31, 46});
    REQUIRE(sgemm_tn(&transposing, queue, 2, 2, 2, 1, a, 0, 2, b, 0, 2, 0, c, 0, 2) == CL_SUCCESS);
    expect(c, (const float[]){17, 39, 23, 53});

    sgemm_nn_release(&plain);
    sgemm_tn_release(&transposing);
    puts("right");
    return 0;
}
