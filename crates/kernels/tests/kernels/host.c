/* Runs gemm.h on PoCL against a plain loop. Inputs are small whole numbers, so results are exact. */
#include <complex.h>
#include <math.h>

#include "gemm.h"
#include "setup.h"

#if GEMM_PRECISION == 's' || GEMM_PRECISION == 'c'
typedef float real;
#else
typedef double real;
#endif
#define PARTS (sizeof(gemm_element) / sizeof(real))

/* Programs that were written for the first release call these. */
static cl_int (*const first_init)(gemm_state *, cl_context, cl_device_id, const char *) = gemm_init;
static cl_int (*const first_gemm)(gemm_state *, cl_command_queue, size_t, size_t, size_t, gemm_scalar, cl_mem, size_t, size_t,
                                  cl_mem, size_t, size_t, gemm_scalar, cl_mem, size_t, size_t) = gemm;

/* One operand of each product. With a stride of 0 they share it. */
typedef struct {
    size_t offset, ld, stride, bytes;
    char transpose;
    real *reals;
    cl_mem buffer;
} matrix;

typedef struct {
    size_t m, n, k, batch;
    size_t gap; /* unused elements in front of each matrix, and after each column */
    int shares_a, shares_b;
} shape;

static gemm_state state;

/* NaN lies around the elements, and in them too unless they are `wanted`. The buffer ends with the last one. */
static matrix make(size_t rows, size_t columns, char transpose, size_t matrices, size_t gap, int wanted) {
    const size_t length = transpose == 'n' ? rows : columns, lines = transpose == 'n' ? columns : rows;
    const size_t ld = length + gap, stride = matrices > 1 ? ld * lines + gap : 0;
    const size_t count = length && lines ? gap + (matrices - 1) * stride + (lines - 1) * ld + length : 1;
    matrix x = {gap, ld, stride, count * sizeof(gemm_element), transpose, NULL, NULL};
    x.reals = malloc(x.bytes);
    for (size_t i = 0; i < count * PARTS; i++) x.reals[i] = NAN;
    for (size_t product = 0; product < matrices && wanted; product++) {
        for (size_t line = 0; line < lines; line++) {
            const size_t first = (gap + product * stride + line * ld) * PARTS;
            for (size_t i = 0; i < length * PARTS; i++) x.reals[first + i] = (real)(rand() % 7 - 3);
        }
    }
    x.buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, x.bytes, x.reals, NULL);
    REQUIRE(x.buffer);
    return x;
}

static matrix of_product(matrix x, size_t product) {
    x.offset += product * x.stride;
    return x;
}

static real *place(matrix x, size_t row, size_t column) {
    return x.reals + PARTS * (x.offset + (x.transpose == 'n' ? column * x.ld + row : row * x.ld + column));
}

static double complex at(matrix x, size_t row, size_t column) {
    const real *parts = place(x, row, column);
    const double complex value = PARTS == 2 ? parts[0] + I * parts[PARTS - 1] : parts[0];
    return x.transpose == 'c' ? conj(value) : value;
}

static gemm_scalar scalar(double complex value) {
    const real parts[] = {(real)creal(value), (real)cimag(value)};
    gemm_scalar result;
    memcpy(&result, parts, sizeof result);
    return result;
}

static cl_int call(shape s, double complex alpha, matrix a, matrix b, double complex beta, matrix c) {
    if (s.batch == 1) {
        return first_gemm(&state, queue, s.m, s.n, s.k, scalar(alpha), a.buffer, a.offset, a.ld, b.buffer, b.offset, b.ld,
                          scalar(beta), c.buffer, c.offset, c.ld);
    }
    return gemm_strided(&state, queue, s.m, s.n, s.k, scalar(alpha), a.buffer, a.offset, a.ld, a.stride, b.buffer, b.offset,
                        b.ld, b.stride, scalar(beta), c.buffer, c.offset, c.ld, c.stride, s.batch);
}

static void multiply_on_host(shape s, double complex alpha, matrix a, matrix b, double complex beta, matrix c) {
    for (size_t column = 0; column < s.n; column++) {
        for (size_t row = 0; row < s.m; row++) {
            double complex sum = beta == 0 ? 0 : beta * at(c, row, column);
            for (size_t depth = 0; depth < s.k && alpha != 0; depth++) sum += alpha * at(a, row, depth) * at(b, depth, column);
            const gemm_scalar expected = scalar(sum);
            memcpy(place(c, row, column), &expected, sizeof expected);
        }
    }
}

static void check(shape s, double complex alpha, double complex beta) {
    if (PARTS == 1) alpha = creal(alpha), beta = creal(beta);
    const matrix a = make(s.m, s.k, GEMM_TRANSPOSES[0], s.shares_a ? 1 : s.batch, s.gap, alpha != 0);
    const matrix b = make(s.k, s.n, GEMM_TRANSPOSES[1], s.shares_b ? 1 : s.batch, s.gap, alpha != 0);
    const matrix c = make(s.m, s.n, 'n', s.batch, s.gap, beta != 0);
    real *got = malloc(c.bytes);
    REQUIRE(call(s, alpha, a, b, beta, c) == CL_SUCCESS);
    REQUIRE(clEnqueueReadBuffer(queue, c.buffer, CL_TRUE, 0, c.bytes, got, 0, NULL, NULL) == CL_SUCCESS);

    for (size_t i = 0; i < s.batch; i++) multiply_on_host(s, alpha, of_product(a, i), of_product(b, i), beta, of_product(c, i));
    for (size_t i = 0; i < c.bytes / sizeof(real); i++) {
        if (got[i] == c.reals[i] || (isnan(got[i]) && isnan(c.reals[i]))) continue;
        printf("in %zu of %zux%zux%zu, real %zu is %g, not %g\n", s.batch, s.m, s.n, s.k, i, got[i], c.reals[i]);
        exit(1);
    }
}

static void check_refusals(void) {
    const shape one = {.m = 4, .n = 4, .k = 4, .batch = 1}, endless = {.m = 4, .n = 4, .k = (size_t)-1, .batch = 1};
    const matrix whole = make(4, 4, 'n', 1, 0, 1);
    matrix late = whole, narrow = whole;
    late.offset = 1;
    narrow.ld = 3;
    REQUIRE(call(one, 1, late, whole, 0, whole) == CL_INVALID_BUFFER_SIZE);
    REQUIRE(call(one, 1, whole, late, 0, whole) == CL_INVALID_BUFFER_SIZE);
    REQUIRE(call(one, 1, whole, whole, 0, late) == CL_INVALID_BUFFER_SIZE);
    REQUIRE(call(one, 1, narrow, whole, 0, whole) == CL_INVALID_VALUE);
    REQUIRE(call(endless, 1, whole, whole, 0, whole) == CL_INVALID_VALUE);

    const shape two = {.m = 4, .n = 4, .k = 4, .batch = 2}, three = {.m = 4, .n = 4, .k = 4, .batch = 3};
    const matrix pair = make(4, 4, 'n', 2, 0, 1);
    matrix overlapping = pair;
    overlapping.stride--;
    REQUIRE(call(three, 1, whole, whole, 0, pair) == CL_INVALID_BUFFER_SIZE);
    REQUIRE(call(two, 1, whole, whole, 0, whole) == CL_INVALID_VALUE);
    REQUIRE(call(two, 1, whole, whole, 0, overlapping) == CL_INVALID_VALUE);

    queue = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    REQUIRE(queue && call(one, 1, whole, whole, 0, whole) == CL_INVALID_COMMAND_QUEUE);
}

int main(void) {
    open_first_device();
    REQUIRE(first_init(&state, context, device, source_in("kernel.cl")) == CL_SUCCESS);

    /* The scratch grows, is reused, and for aligned matrices is partly not needed. */
    check((shape){.m = 1, .n = 1, .k = 1, .batch = 1}, 1, 0);
    check((shape){.m = 67, .n = 35, .k = 301, .batch = 1, .gap = 3}, 2 - I, -0.5 + I);
    check((shape){.m = 5, .n = 131, .k = 9, .batch = 1, .gap = 1}, 0.5, 0);
    check((shape){.m = 136, .n = 72, .k = 40, .batch = 1, .gap = 8}, I - 1, 1);
    check((shape){.m = 64, .n = 64, .k = 64, .batch = 1, .gap = 2}, 1, 2);

    check((shape){.m = 35, .n = 19, .k = 301, .batch = 3, .gap = 3}, 2 - I, -0.5 + I);
    check((shape){.m = 24, .n = 8, .k = 40, .batch = 5, .gap = 8, .shares_a = 1}, 1, 0);
    check((shape){.m = 7, .n = 9, .k = 130, .batch = 4, .gap = 1, .shares_b = 1}, 1, 2);

    /* These have no product to add. */
    check((shape){.m = 9, .n = 7, .k = 5, .batch = 3, .gap = 1}, 0, 2 + I);
    check((shape){.m = 9, .n = 7, .k = 5, .batch = 1, .gap = 1}, 0, 1);
    check((shape){.m = 9, .n = 7, .k = 0, .batch = 1, .gap = 1}, 1, 0);
    check((shape){.m = 0, .n = 7, .k = 5, .batch = 1, .gap = 1}, 1, 0);
    check_refusals();

    gemm_release(&state);
    puts("right");
    return 0;
}
