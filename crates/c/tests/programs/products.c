/* Precisions, layouts and kinds of batch against plain loops. Small whole numbers make each product exact. */
#include "device.h"

#include <CL/cl_half.h>
#include <complex.h>

enum { M = 5, N = 6, K = 7, BATCH = 3, LEADING = 9, STRIDE = 70, ELEMENTS = 4 + BATCH * STRIDE };

typedef enum { ONE_PRODUCT, STRIDED, LISTED } batch_kind;

typedef union {
    cl_half halves[ELEMENTS];
    float singles[2 * ELEMENTS];
    double doubles[2 * ELEMENTS];
} storage;

static int is_complex(gemmcrowd_precision precision) {
    return precision == GEMMCROWD_COMPLEX_SINGLE || precision == GEMMCROWD_COMPLEX_DOUBLE;
}

static void set(storage *to, gemmcrowd_precision precision, size_t index, double complex value) {
    switch (precision) {
    case GEMMCROWD_HALF: to->halves[index] = cl_half_from_double(creal(value), CL_HALF_RTE); break;
    case GEMMCROWD_SINGLE: to->singles[index] = creal(value); break;
    case GEMMCROWD_DOUBLE: to->doubles[index] = creal(value); break;
    case GEMMCROWD_COMPLEX_SINGLE: to->singles[2 * index] = creal(value), to->singles[2 * index + 1] = cimag(value); break;
    default: to->doubles[2 * index] = creal(value), to->doubles[2 * index + 1] = cimag(value); break;
    }
}

static double complex get(const storage *from, gemmcrowd_precision precision, size_t index) {
    switch (precision) {
    case GEMMCROWD_HALF: return cl_half_to_float(from->halves[index]);
    case GEMMCROWD_SINGLE: return from->singles[index];
    case GEMMCROWD_DOUBLE: return from->doubles[index];
    case GEMMCROWD_COMPLEX_SINGLE: return from->singles[2 * index] + I * from->singles[2 * index + 1];
    default: return from->doubles[2 * index] + I * from->doubles[2 * index + 1];
    }
}

static cl_mem random_buffer(cl_context context, gemmcrowd_precision precision, storage *values) {
    memset(values, 0, sizeof *values);
    for (size_t i = 0; i < ELEMENTS; i++) set(values, precision, i, rand() % 7 - 3 + I * (rand() % 7 - 3));
    return upload(context, values, sizeof *values);
}

static size_t index_of(gemmcrowd_layout layout, gemmcrowd_matrix matrix, size_t product, size_t row, size_t column) {
    const size_t start = matrix.offset + (matrix.offsets ? matrix.offsets[product] : product * matrix.stride);
    const int by_columns = (layout == GEMMCROWD_COLUMN_MAJOR) == (matrix.transpose == GEMMCROWD_AS_STORED);
    return start + (by_columns ? column * matrix.leading_dimension + row : row * matrix.leading_dimension + column);
}

static void multiply_on_host(const gemmcrowd_product *p, size_t batch, const storage *a, const storage *b, storage *c) {
    const double complex alpha = p->alpha.real + I * p->alpha.imaginary, beta = p->beta.real + I * p->beta.imaginary;
    for (size_t product = 0; product < batch; product++) {
        for (size_t row = 0; row < M; row++) {
            for (size_t column = 0; column < N; column++) {
                double complex sum = 0;
                for (size_t depth = 0; depth < K; depth++) {
                    double complex left = get(a, p->precision, index_of(p->layout, p->a, product, row, depth));
                    double complex right = get(b, p->precision, index_of(p->layout, p->b, product, depth, column));
                    if (p->a.transpose == GEMMCROWD_CONJUGATE_TRANSPOSED) left = conj(left);
                    sum += left * right;
                }
                const size_t at = index_of(p->layout, p->c, product, row, column);
                set(c, p->precision, at, alpha * sum + beta * get(c, p->precision, at));
            }
        }
    }
}

static void check(cl_context context, cl_command_queue queue, gemmcrowd_precision precision, gemmcrowd_layout layout,
                  gemmcrowd_transpose transpose_a, batch_kind kind) {
    static const size_t shuffled[BATCH] = {2 * STRIDE, 0, STRIDE + 1};
    const size_t *offsets = kind == LISTED ? shuffled : NULL;
    storage a, b, c, got;
    const gemmcrowd_product product = {
        .precision = precision, .layout = layout, .m = M, .n = N, .k = K,
        .alpha = {2, is_complex(precision) ? -1 : 0},
        .a = {random_buffer(context, precision, &a), LEADING, 1, transpose_a, STRIDE, offsets},
        .b = {random_buffer(context, precision, &b), LEADING, 2, GEMMCROWD_AS_STORED, 0, NULL},
        .beta = {-3, is_complex(precision) ? 2 : 0},
        .c = {random_buffer(context, precision, &c), LEADING, 3, GEMMCROWD_AS_STORED, STRIDE, offsets},
    };
    cl_event done;
    if (kind == ONE_PRODUCT) CHECK(gemmcrowd_enqueue(queue, &product, 0, NULL, &done) == GEMMCROWD_SUCCESS);
    else CHECK(gemmcrowd_enqueue_batch(queue, &product, BATCH, 0, NULL, &done) == GEMMCROWD_SUCCESS);
    download(queue, done, product.c.buffer, &got, sizeof got);

    multiply_on_host(&product, kind == ONE_PRODUCT ? 1 : BATCH, &a, &b, &c);
    for (size_t i = 0; i < ELEMENTS; i++) CHECK(get(&got, precision, i) == get(&c, precision, i));
}

/* One token through a layer with two outputs. Each row of weights is one Q4_0 block. */
static void check_linear_layer(cl_context context, cl_command_queue queue) {
    struct { cl_half scale; cl_uchar quants[16]; } blocks[2];
    float x[32], bias[3] = {99, 5, 5}, y[2] = {0, 0};
    for (int i = 0; i < 32; i++) x[i] = i < 16 ? 1 : 2;
    for (int row = 0; row < 2; row++) {
        blocks[row].scale = cl_half_from_float(row == 0 ? 0.5f : -0.5f, CL_HALF_RTE);
        memset(blocks[row].quants, 0xb9, 16); /* 1 for the first 16 weights, and 3 for the others */
    }
    const gemmcrowd_product layer = {
        .precision = GEMMCROWD_Q4_0_WEIGHTS, .layout = GEMMCROWD_ROW_MAJOR, .m = 1, .n = 2, .k = 32, .alpha = {1, 0},
        .a = {.buffer = upload(context, x, sizeof x), .leading_dimension = 32},
        .b = {.buffer = upload(context, blocks, sizeof blocks), .leading_dimension = 18, .transpose = GEMMCROWD_TRANSPOSED},
        .c = {.buffer = upload(context, y, sizeof y), .leading_dimension = 2},
        .bias = upload(context, bias, sizeof bias), .bias_offset = 1, .bias_axis = GEMMCROWD_BIAS_FOR_EACH_COLUMN,
        .activation = GEMMCROWD_RELU,
    };
    cl_event done;
    CHECK(gemmcrowd_enqueue(queue, &layer, 0, NULL, &done) == GEMMCROWD_SUCCESS);
    download(queue, done, layer.c.buffer, y, sizeof y);
    CHECK(y[0] == 0.5 * (16 * 1 + 16 * 3 * 2) + 5 && y[1] == 0);
}

int main(void) {
    const cl_context context = new_context();
    const cl_command_queue queue = new_queue(context, 0);
    for (batch_kind kind = ONE_PRODUCT; kind <= LISTED; kind++) {
        for (gemmcrowd_precision precision = GEMMCROWD_HALF; precision <= GEMMCROWD_COMPLEX_DOUBLE; precision++) {
            check(context, queue, precision, GEMMCROWD_COLUMN_MAJOR, GEMMCROWD_AS_STORED, kind);
            check(context, queue, precision, GEMMCROWD_ROW_MAJOR, GEMMCROWD_AS_STORED, kind);
        }
        check(context, queue, GEMMCROWD_SINGLE, GEMMCROWD_ROW_MAJOR, GEMMCROWD_TRANSPOSED, kind);
        check(context, queue, GEMMCROWD_COMPLEX_SINGLE, GEMMCROWD_COLUMN_MAJOR, GEMMCROWD_CONJUGATE_TRANSPOSED, kind);
    }
    check_linear_layer(context, queue);
    puts("right");
    return 0;
}
