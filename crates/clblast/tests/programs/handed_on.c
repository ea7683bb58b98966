/* Calls that our library refuses and the real CLBlast takes. */
#include "device.h"

static const CLBlastLayout BY_COLUMNS = CLBlastLayoutColMajor;
static const CLBlastTranspose NO = CLBlastTransposeNo;

/* A has one column, so its buffer is small all the same. */
static void a_leading_dimension_past_our_limit(void) {
    float a[2] = {2, 3}, b[1] = {5}, c[2] = {0};
    const cl_mem result = upload(c, sizeof c);
    cl_event done;
    CHECK(CLBlastSgemm(BY_COLUMNS, NO, NO, 2, 1, 1, 1, upload(a, sizeof a), 0, (1 << 24) + 1, upload(b, sizeof b), 0, 1, 0,
                       result, 0, 2, &queue, &done) == CLBlastSuccess);
    download(done, result, c, sizeof c);
    CHECK(c[0] == 10 && c[1] == 15);
}

static void c_in_the_place_of_a(void) {
    float a = 2, b = 5;
    const cl_mem both = upload(&a, sizeof a);
    cl_event done;
    CHECK(CLBlastSgemm(BY_COLUMNS, NO, NO, 1, 1, 1, 1, both, 0, 1, upload(&b, sizeof b), 0, 1, 0, both, 0, 1, &queue,
                       &done) == CLBlastSuccess);
    download(done, both, &a, sizeof a);
    CHECK(a == 10);
}

/* Only the second product is refused. Had we run the first, CLBlast would add it to C once more. */
static void a_batch_whose_second_run_is_refused(void) {
    float values[3] = {2, 100, 3}, b = 5;
    const float alphas[] = {1, 2}, betas[] = {1, 1};
    const size_t at_a[] = {0, 2}, at_b[] = {0, 0}, at_c[] = {1, 2};
    const cl_mem both = upload(values, sizeof values);
    cl_event done;
    CHECK(CLBlastSgemmBatched(BY_COLUMNS, NO, NO, 1, 1, 1, alphas, both, at_a, 1, upload(&b, sizeof b), at_b, 1, betas,
                              both, at_c, 1, 2, &queue, &done) == CLBlastSuccess);
    download(done, both, values, sizeof values);
    CHECK(values[1] == 110 && values[2] == 33);
}

int main(void) {
    open_device(0);
    a_leading_dimension_past_our_limit();
    c_in_the_place_of_a();
    a_batch_whose_second_run_is_refused();
    puts("right");
    return 0;
}
