/* Runs gemm.h on PoCL against a plain loop. Inputs are small whole numbers, so results are exact. */
#include <complex.h>
#include <math.h>
#include <stdio.h>

#include "gemm.h"

#if GEMM_PRECISION == 's' || GEMM_PRECISION == 'c'
typedef float real;
#else
typedef double real;
#endif
#define PARTS (sizeof(gemm_element) / sizeof(real))

#define REQUIRE(condition) do { if (!(condition)) { printf("line %d: %s\n", __LINE__, #condition); exit(1); } } while (0)

typedef struct {
    size_t offset, ld, bytes;
    char transpose;
    real *reals;
    cl_mem buffer;
} matrix;

static cl_context context;
static cl_command_queue queue;
static gemm_state state;

/* NaN lies around the elements, and in them too unless they are `wanted`. The buffer ends with the last one. */
static matrix make(size_t rows, size_t columns, char transpose, size_t gap, int wanted) {
    const size_t length = transpose == 'n' ? rows : columns, lines = transpose == 'n' ? columns : rows;
    const size_t count = length && lines ? gap + (lines - 1) * (length + gap) + length : 1;
    matrix x = {gap, length + gap, count * sizeof(gemm_element), transpose, NULL, NULL};
    x.reals = malloc(x.bytes);
    for (size_t i = 0; i < count * PARTS; i++) {
        const int inside = wanted && length && i / PARTS >= gap && (i / PARTS - gap) % x.ld < length;
        x.reals[i] = inside ? (real)(rand() % 7 - 3) : NAN;
    }
    x.buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, x.bytes, x.reals, NULL);
    REQUIRE(x.buffer);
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

static cl_int call(size_t m, size_t n, size_t k, double complex alpha, matrix a, matrix b, double complex beta, matrix c) {
    return gemm(&state, queue, m, n, k, scalar(alpha), a.buffer, a.offset, a.ld, b.buffer, b.offset, b.ld,
                scalar(beta), c.buffer, c.offset, c.ld);
}

static void check(size_t m, size_t n, size_t k, size_t gap, double complex alpha, double complex beta) {
    if (PARTS == 1) alpha = creal(alpha), beta = creal(beta);
    const matrix a = make(m, k, GEMM_TRANSPOSES[0], gap, alpha != 0), b = make(k, n, GEMM_TRANSPOSES[1], gap, alpha != 0);
    const matrix c = make(m, n, 'n', gap, beta != 0);
    real *got = malloc(c.bytes);
    REQUIRE(call(m, n, k, alpha, a, b, beta, c) == CL_SUCCESS);
    REQUIRE(clEnqueueReadBuffer(queue, c.buffer, CL_TRUE, 0, c.bytes, got, 0, NULL, NULL) == CL_SUCCESS);

    for (size_t column = 0; column < n; column++) {
        for (size_t row = 0; row < m; row++) {
            double complex sum = beta == 0 ? 0 : beta * at(c, row, column);
            for (size_t depth = 0; depth < k && alpha != 0; depth++) sum += alpha * at(a, row, depth) * at(b, depth, column);
            const gemm_scalar expected = scalar(sum);
            memcpy(place(c, row, column), &expected, sizeof expected);
        }
    }
    for (size_t i = 0; i < c.bytes / sizeof(real); i++) {
        if (got[i] == c.reals[i] || (isnan(got[i]) && isnan(c.reals[i]))) continue;
        printf("at %zux%zux%zu with a gap of %zu, real %zu is %g, not %g\n", m, n, k, gap, i, got[i], c.reals[i]);
        exit(1);
    }
}

static void check_refusals(cl_device_id device) {
    const matrix whole = make(4, 4, 'n', 0, 1);
    matrix late = whole, narrow = whole;
    late.offset = 1;
    narrow.ld = 3;
    REQUIRE(call(4, 4, 4, 1, late, whole, 0, whole) == CL_INVALID_BUFFER_SIZE);
    REQUIRE(call(4, 4, 4, 1, whole, late, 0, whole) == CL_INVALID_BUFFER_SIZE);
    REQUIRE(call(4, 4, 4, 1, whole, whole, 0, late) == CL_INVALID_BUFFER_SIZE);
    REQUIRE(call(4, 4, 4, 1, narrow, whole, 0, whole) == CL_INVALID_VALUE);
    REQUIRE(call(4, 4, (size_t)-1, 1, whole, whole, 0, whole) == CL_INVALID_VALUE);
    queue = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    REQUIRE(queue && call(4, 4, 4, 1, whole, whole, 0, whole) == CL_INVALID_COMMAND_QUEUE);
}

static cl_device_id find_pocl(void) {
    cl_platform_id platforms[16];
    cl_uint count = 0;
    cl_device_id device = NULL;
    clGetPlatformIDs(16, platforms, &count);
    for (cl_uint i = 0; i < count && i < 16; i++) {
        char name[256] = "";
        clGetPlatformInfo(platforms[i], CL_PLATFORM_NAME, sizeof name, name, NULL);
        if (strcmp(name, "Portable Computing Language") == 0) clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    }
    return device;
}

int main(void) {
    static char source[1 << 20];
    FILE *file = fopen("kernel.cl", "r");
    const cl_device_id pocl = find_pocl();
    REQUIRE(pocl);
    REQUIRE(file && fread(source, 1, sizeof source - 1, file) > 0);
    context = clCreateContext(NULL, 1, &pocl, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, pocl, 0, NULL);
    REQUIRE(gemm_init(&state, context, pocl, source) == CL_SUCCESS);

    /* The scratch grows, is reused, and for aligned matrices is partly not needed. */
    check(1, 1, 1, 0, 1, 0);
    check(67, 35, 301, 3, 2 - I, -0.5 + I);
    check(5, 131, 9, 1, 0.5, 0);
    check(136, 72, 40, 8, I - 1, 1);
    check(64, 64, 64, 2, 1, 2);
    check(9, 7, 5, 1, 0, 2 + I);
    check(9, 7, 5, 1, 0, 1);
    check(9, 7, 0, 1, 1, 0);
    check(0, 7, 5, 1, 1, 0);
    check_refusals(pocl);

    gemm_release(&state);
    puts("right");
    return 0;
}
