/* What a small transformer's products cost over all prompt lengths: the programs built, and the processor time.
 *
 *     cc -O2 transformer.c $(pkg-config --cflags --libs gemmcrowd) -ldl -o transformer
 *     export GEMMCROWD_HOME=$(mktemp -d) POCL_CACHE_DIR=$(mktemp -d)
 *     ./transformer && ./transformer
 *
 * The products are those of one layer of MiniLM, at each length from 1 to 256, on the first device. The first run
 * compiles and checks, and the second shows what is left without that. */
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 120
#include <dlfcn.h>
#include <gemmcrowd.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

enum { LONGEST = 256, HIDDEN = 384, HEADS = 12, HEAD = HIDDEN / HEADS, INNER = 1536 };

static cl_command_queue queue;
static cl_mem a, b, c;
static int builds;
static double slowest_call;

/* The library finds this one before OpenCL's own. It counts builds from source, which have options. */
cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
                      void(CL_CALLBACK *notify)(cl_program, void *), void *data) {
    __typeof__(clBuildProgram) *real = dlsym(RTLD_NEXT, "clBuildProgram");
    builds += options && *options;
    return real(program, count, devices, options, notify, data);
}

static double wall_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

static double processor_seconds(int whose) {
    struct rusage used;
    getrusage(whose, &used);
    return used.ru_utime.tv_sec + used.ru_stime.tv_sec + (used.ru_utime.tv_usec + used.ru_stime.tv_usec) * 1e-6;
}

static cl_mem filled(cl_context context) {
    static float values[HEADS * LONGEST * LONGEST];
    for (size_t i = 0; i < sizeof values / sizeof *values; i++) values[i] = rand() % 7 - 3;
    return clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof values, values, NULL);
}

/* Row-major and tightly packed. It waits for the product. */
static void multiply(size_t batch, size_t m, size_t n, size_t k, gemmcrowd_transpose transpose_b) {
    const gemmcrowd_product product = {
        .precision = GEMMCROWD_SINGLE, .layout = GEMMCROWD_ROW_MAJOR, .m = m, .n = n, .k = k, .alpha = {.real = 1},
        .a = {.buffer = a, .leading_dimension = k, .stride = m * k},
        .b = {.buffer = b, .leading_dimension = transpose_b ? k : n, .stride = k * n, .transpose = transpose_b},
        .c = {.buffer = c, .leading_dimension = n, .stride = m * n},
    };
    const double start = wall_seconds();
    if (gemmcrowd_enqueue_batch(queue, &product, batch, 0, NULL, NULL) != GEMMCROWD_SUCCESS || clFinish(queue)) {
        fprintf(stderr, "%zux%zux%zu failed. %s\n", m, n, k, gemmcrowd_error_message());
        exit(1);
    }
    if (wall_seconds() - start > slowest_call) slowest_call = wall_seconds() - start;
}

int main(void) {
    cl_platform_id platform;
    cl_device_id device;
    if (clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL)) {
        fputs("OpenCL has no device.\n", stderr);
        return 1;
    }
    const cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    a = filled(context), b = filled(context), c = filled(context);

    for (size_t length = 1; length <= LONGEST; length++) {
        multiply(1, length, HIDDEN, HIDDEN, GEMMCROWD_TRANSPOSED); /* each of the four projections */
        multiply(HEADS, length, length, HEAD, GEMMCROWD_TRANSPOSED); /* queries by keys */
        multiply(HEADS, length, HEAD, length, GEMMCROWD_AS_STORED); /* scores by values */
        multiply(1, length, INNER, HIDDEN, GEMMCROWD_TRANSPOSED);
        multiply(1, length, HIDDEN, INNER, GEMMCROWD_TRANSPOSED);
    }
    /* A driver may run its compiler or linker as a child. */
    printf("gemmcrowd %s: %d builds, %.1f s of processor time, and %.2f s for the slowest call\n", gemmcrowd_version(),
           builds, processor_seconds(RUSAGE_SELF) + processor_seconds(RUSAGE_CHILDREN), slowest_call);
    return 0;
}
