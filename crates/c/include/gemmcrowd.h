/* gemmcrowd: tuned matrix multiplication on any OpenCL device. MIT OR Apache-2.0.
 *
 *     const gemmcrowd_product product = {
 *         .precision = GEMMCROWD_SINGLE, .layout = GEMMCROWD_ROW_MAJOR,
 *         .m = m, .n = n, .k = k, .alpha = {.real = 1},
 *         .a = {.buffer = a, .leading_dimension = k},
 *         .b = {.buffer = b, .leading_dimension = n},
 *         .c = {.buffer = c, .leading_dimension = n},
 *     };
 *     if (gemmcrowd_enqueue(queue, &product, 0, NULL, NULL) != GEMMCROWD_SUCCESS)
 *         fprintf(stderr, "%s\n", gemmcrowd_error_message());
 *
 * There is nothing to set up. Any thread may call any function at any time, and none uses the network.
 *
 * Environment variables, read at the first call:
 *     GEMMCROWD_TABLE       a crowd table, from `gemmcrowd export --format table`
 *     GEMMCROWD_HOME        where `gemmcrowd tune` keeps its results, and this library its built kernels
 *     GEMMCROWD_LOG_CALLS   a file to list this program's problems in, for `gemmcrowd tune --shapes`
 *     GEMMCROWD_VERBOSE     with 1, a line on standard error for each table read, program built and kernel chosen
 */
#ifndef GEMMCROWD_H
#define GEMMCROWD_H

#include <stddef.h>

#ifdef __APPLE__
#include <OpenCL/cl.h>
#else
#include <CL/cl.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Errors ---- */

/* One of the values below or, if it is negative, the status with which the OpenCL driver refused a call, such as
 * CL_MEM_OBJECT_ALLOCATION_FAILURE. Later releases may add values. */
typedef int gemmcrowd_status;

enum {
    GEMMCROWD_SUCCESS = 0,
    GEMMCROWD_INVALID_ARGUMENT = 1, /* a null pointer, a value out of range, an unfit buffer, or overlap with C */
    GEMMCROWD_BUFFER_TOO_SHORT = 2, /* a matrix reaches past the end of its buffer */
    GEMMCROWD_UNSUPPORTED = 3,      /* the device lacks double precision or OpenCL 1.2, or no kernel fits it */
    GEMMCROWD_UNREADABLE_TABLE = 4, /* the file is missing, damaged, or of a newer format */
    GEMMCROWD_BUILD_FAILED = 5,     /* the driver compiled none of the kernels; the message is its log */
    GEMMCROWD_INTERNAL_ERROR = 6,   /* a fault in this library or in the driver; please report it */
    GEMMCROWD_WRONG_RESULT = 7      /* no kernel passed its check under this driver, so none was run on your data */
};

/* Why this thread's last failed call failed, in UTF-8, or "" if none has. The text belongs to the library, and lasts
 * until another call fails on this thread. */
const char *gemmcrowd_error_message(void);

/* ---- Describing a product. Start from zeros, and set the fields that you need. ---- */

typedef enum gemmcrowd_precision {
    GEMMCROWD_HALF = 1,           /* cl_half, accumulated in single precision; it needs no cl_khr_fp16 */
    GEMMCROWD_SINGLE = 2,         /* cl_float */
    GEMMCROWD_DOUBLE = 3,         /* cl_double */
    GEMMCROWD_COMPLEX_SINGLE = 4, /* cl_float2, the real part first */
    GEMMCROWD_COMPLEX_DOUBLE = 5, /* cl_double2, the real part first */
    GEMMCROWD_BFLOAT16 = 6,       /* the upper half of a float in a cl_ushort, accumulated in single precision */

    /* Weights of these types, with the other two matrices in cl_float. The weights are A in a column-major product, and
     * B in a row-major one. */
    GEMMCROWD_HALF_WEIGHTS = 7,
    GEMMCROWD_BFLOAT16_WEIGHTS = 8,
    /* GGUF's blocks of 32, as they lie in the file. k must be a multiple of 32, and the weights GEMMCROWD_TRANSPOSED, so
     * that they are stored along k. Their distances count bytes, and must be even. */
    GEMMCROWD_Q8_0_WEIGHTS = 9,
    GEMMCROWD_Q4_0_WEIGHTS = 10
} gemmcrowd_precision;

typedef enum gemmcrowd_layout {
    GEMMCROWD_COLUMN_MAJOR = 1, /* columns are contiguous, as in Fortran and BLAS */
    GEMMCROWD_ROW_MAJOR = 2     /* rows are contiguous, as in C */
} gemmcrowd_layout;

typedef enum gemmcrowd_transpose {
    GEMMCROWD_AS_STORED = 0,
    GEMMCROWD_TRANSPOSED = 1,
    GEMMCROWD_CONJUGATE_TRANSPOSED = 2
} gemmcrowd_transpose;

typedef enum gemmcrowd_bias_axis {
    GEMMCROWD_NO_BIAS = 0,
    GEMMCROWD_BIAS_FOR_EACH_ROW = 1,   /* m elements */
    GEMMCROWD_BIAS_FOR_EACH_COLUMN = 2 /* n elements, as in a row-major linear layer */
} gemmcrowd_bias_axis;

typedef enum gemmcrowd_activation {
    GEMMCROWD_NO_ACTIVATION = 0,
    GEMMCROWD_RELU = 1,
    GEMMCROWD_GELU = 2, /* by erf, and not its approximation by tanh */
    GEMMCROWD_SILU = 3
} gemmcrowd_activation;

/* It is rounded to the precision of the accumulator. With real matrices, `imaginary` must be 0. */
typedef struct gemmcrowd_scalar {
    double real, imaginary;
} gemmcrowd_scalar;

/* A matrix within a buffer, or one for each product of a batch. All distances count elements, except that
 * those of quantized weights count bytes. */
typedef struct gemmcrowd_matrix {
    cl_mem buffer;
    size_t leading_dimension;      /* from one stored column (or row, if row-major) to the next */
    size_t offset;                 /* from the buffer's start to the first element */
    gemmcrowd_transpose transpose; /* for A and B only */

    /* In a batch, product i has its matrix at `offset + i * stride`. With a stride of 0, all share one A or B. */
    size_t stride;
    /* If this is not NULL, it is at `offset + offsets[i]` instead. The list is in host memory, and is copied. */
    const size_t *offsets;
} gemmcrowd_matrix;

/* C = activation(alpha A B + beta C + bias). After any transposes, A is m x k, B is k x n and C is m x n.
 *
 * As in BLAS: with beta 0, C may hold anything; with alpha or k 0, A and B are not looked at; with m or n 0, nothing
 * happens. Sizes and leading dimensions go up to 16,777,216. All buffers must be readable, and C's writable. A C
 * that shares an element with A, B or the bias is refused.
 *
 * Later releases add fields at the end, where zero means "as before". Each function learns the struct's size, so a
 * program works with the library of any later release. An earlier library refuses a field that it does not know. */
typedef struct gemmcrowd_product {
    gemmcrowd_precision precision;
    gemmcrowd_layout layout; /* of all three matrices */
    size_t m, n, k;
    gemmcrowd_scalar alpha;
    gemmcrowd_matrix a, b;
    gemmcrowd_scalar beta;
    gemmcrowd_matrix c;

    /* For real matrices. The bias has consecutive elements of C's type, which all products of a batch share. */
    cl_mem bias;
    size_t bias_offset;
    gemmcrowd_bias_axis bias_axis;
    gemmcrowd_activation activation;
} gemmcrowd_product;

/* ---- Multiplying ---- */

/* Enqueues up to 1,048,576 products, whose matrices lie by their `stride` or `offsets`, and returns without waiting. A
 * batch in which two products would write the same element of C is refused. The queue may be in order or out of order.
 * `product_size` is sizeof(gemmcrowd_product). Most programs call one of the two short forms below.
 *
 * As in OpenCL's own clEnqueue functions, the call starts after the `wait_count` events of `wait_list`. Unless `event`
 * is NULL, it gets an event that completes when C is ready, for you to release.
 *
 * A call can take several launches, and `event` is that of the last. Unless `first_event` is NULL, it gets that of the
 * first, for you to release too. With profiling enabled, the whole call lasts from CL_PROFILING_COMMAND_START of
 * `first_event` to CL_PROFILING_COMMAND_END of `event`.
 *
 * The first call that needs a kernel compiles and checks it, which can take seconds. It is then kept on disk.
 *
 * After an error, the events are untouched. So is C, unless the status is negative or GEMMCROWD_INTERNAL_ERROR. */
gemmcrowd_status gemmcrowd_enqueue_timed(cl_command_queue queue, const gemmcrowd_product *product, size_t product_size,
                                         size_t batch, cl_uint wait_count, const cl_event *wait_list,
                                         cl_event *first_event, cl_event *event);

/* A batch, without the first event. */
static inline gemmcrowd_status gemmcrowd_enqueue_batch(cl_command_queue queue, const gemmcrowd_product *product,
                                                       size_t batch, cl_uint wait_count, const cl_event *wait_list,
                                                       cl_event *event) {
    return gemmcrowd_enqueue_timed(queue, product, sizeof *product, batch, wait_count, wait_list, NULL, event);
}

/* One product. The library exports both short forms too, for callers without this header. Those read the struct only
 * up to its field `c`. */
static inline gemmcrowd_status gemmcrowd_enqueue(cl_command_queue queue, const gemmcrowd_product *product,
                                                 cl_uint wait_count, const cl_event *wait_list, cl_event *event) {
    return gemmcrowd_enqueue_batch(queue, product, 1, wait_count, wait_list, event);
}

/* ---- Before multiplying ----
 *
 * These two look at no buffer, alpha or beta. A matrix whose leading dimension is 0 is taken to be tightly packed, and
 * in a batch to follow the one before without a gap. `product_size` is sizeof(gemmcrowd_product). */

/* Builds and checks the kernels for `count` products, so that no later call has to. It enqueues nothing on `queue`, and
 * serves all queues of that device and context. `batches` has the batch of each product, or is NULL if all are 1. */
gemmcrowd_status gemmcrowd_prepare(cl_command_queue queue, const gemmcrowd_product *products, size_t product_size,
                                   const size_t *batches, size_t count);

typedef enum gemmcrowd_source {
    GEMMCROWD_SOURCE_TUNED = 1,  /* from `gemmcrowd tune` on this computer */
    GEMMCROWD_SOURCE_TABLE = 2,  /* from the crowd table */
    GEMMCROWD_SOURCE_DEFAULT = 3 /* built in */
} gemmcrowd_source;

/* Tells which kernel a product gets, and from which source. Either of the last two arguments may be NULL. The text has
 * the kernel's family and parameters; it belongs to the library, and lasts until this thread describes another product.
 * This prepares the product, as only a kernel that builds and passes its check is chosen. */
gemmcrowd_status gemmcrowd_describe(cl_command_queue queue, const gemmcrowd_product *product, size_t product_size,
                                    size_t batch, gemmcrowd_source *source, const char **kernel);

/* ---- The library ---- */

/* Makes later calls choose their kernels from this crowd table, in place of the one that GEMMCROWD_TABLE names.
 * The file is read now. On Windows the path is UTF-8. After an error, the earlier table stays in use. */
gemmcrowd_status gemmcrowd_use_crowd_table(const char *path);

/* Keeps built kernels in this folder, in place of `cache` in GEMMCROWD_HOME. It is made if need be. With NULL, nothing
 * is written to disk, and each run compiles anew. Call this before the first product. */
gemmcrowd_status gemmcrowd_set_cache_folder(const char *path);

/* Sets the most device memory that each queue keeps for copies and partial sums. It is 64 MiB at first, and up to 256 MiB
 * on a GPU with over 8 GiB. A product that needs more runs in blocks, or with a kernel that needs less. */
gemmcrowd_status gemmcrowd_set_scratch_limit(size_t bytes);

/* The library holds references to the queues and contexts that it has served. It lets go of those that you have
 * released, and of their memory, during its next calls. This lets go at once of all that belongs to `context`, or with
 * NULL to any. Products that are enqueued still finish, and later calls still work. */
void gemmcrowd_release(cl_context context);

/* The library's release, such as "0.3.0". */
const char *gemmcrowd_version(void);

#ifdef __cplusplus
}
#endif

#endif
