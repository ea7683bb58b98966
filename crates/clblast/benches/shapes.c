/* Times CLBlast's single-precision GEMM on each row of a table, and prints its GFLOP/s. It knows nothing of gemmcrowd.
 *
 *     cc -O2 shapes.c -o shapes -lclblast -lOpenCL -lm && ./shapes TABLE
 *
 * The table has a header, then rows that begin with m, n, k, trans (such as tn) and batch, between tabs or spaces.
 * Matrices are column-major. The first GPU is used, or without one the first device.
 */
#define _POSIX_C_SOURCE 199309L
#define CL_TARGET_OPENCL_VERSION 120
#include <clblast_c.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* A row's time is that of its best round of calls, each of about this length. */
static const double ROUND_SECONDS = 0.04;
enum { ROUNDS = 3, CHECKED_ELEMENTS = 8 };

/* Inputs repeat after a prime number of elements, so that the host need not keep them. */
enum { PERIOD = 1000003 };
static float pattern[PERIOD];

typedef struct {
    size_t m, n, k, batch;
    char trans[3];
    cl_mem a, b, c;
} problem;

static cl_context context;
static cl_command_queue queue;

static void check(int status, const char *step) {
    if (status == 0) return;
    fprintf(stderr, "could not %s: status %d\n", step, status);
    exit(1);
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

static cl_device_id find_device(void) {
    cl_platform_id platforms[16];
    cl_uint count;
    check(clGetPlatformIDs(16, platforms, &count), "find a platform");
    const cl_device_type types[] = {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ALL};
    for (int type = 0; type < 2; type++) {
        for (cl_uint platform = 0; platform < count && platform < 16; platform++) {
            cl_device_id device;
            if (clGetDeviceIDs(platforms[platform], types[type], 1, &device, NULL) == CL_SUCCESS) return device;
        }
    }
    check(CL_DEVICE_NOT_FOUND, "find a device");
    return NULL;
}

static void open_device(void) {
    const cl_device_id device = find_device();
    char name[256];
    cl_int status;
    check(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL), "name the device");
    fprintf(stderr, "%s\n", name);
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "make a context");
    queue = clCreateCommandQueue(context, device, 0, &status);
    check(status, "make a queue");
}

static cl_mem patterned_buffer(size_t elements) {
    cl_int status;
    const cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, elements * sizeof(float), NULL, &status);
    check(status, "make a buffer");
    for (size_t start = 0; start < elements; start += PERIOD) {
        const size_t bytes = (elements - start < PERIOD ? elements - start : PERIOD) * sizeof(float);
        check(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, start * sizeof(float), bytes, pattern, 0, NULL, NULL),
              "fill a buffer");
    }
    return buffer;
}

static void enqueue(const problem *p) {
    const int a_is_plain = p->trans[0] == 'n', b_is_plain = p->trans[1] == 'n';
    const CLBlastTranspose a = a_is_plain ? CLBlastTransposeNo : CLBlastTransposeYes;
    const CLBlastTranspose b = b_is_plain ? CLBlastTransposeNo : CLBlastTransposeYes;
    const size_t m = p->m, n = p->n, k = p->k, lda = a_is_plain ? m : k, ldb = b_is_plain ? k : n;
    if (p->batch == 1) {
        check(CLBlastSgemm(CLBlastLayoutColMajor, a, b, m, n, k, 1, p->a, 0, lda, p->b, 0, ldb, 0, p->c, 0, m, &queue,
                           NULL), "multiply");
    } else {
        check(CLBlastSgemmStridedBatched(CLBlastLayoutColMajor, a, b, m, n, k, 1, p->a, 0, lda, m * k, p->b, 0, ldb,
                                         k * n, 0, p->c, 0, m, m * n, p->batch, &queue, NULL), "multiply a batch");
    }
}

static double seconds_per_call(const problem *p, int calls) {
    const double start = now();
    for (int call = 0; call < calls; call++) enqueue(p);
    check(clFinish(queue), "finish");
    return (now() - start) / calls;
}

/* A speed counts only if some elements of the product are right. */
static void check_product(const problem *p) {
    const size_t m = p->m, n = p->n, k = p->k;
    for (int sample = 0; sample < CHECKED_ELEMENTS; sample++) {
        const size_t product = rand() % p->batch, row = rand() % m, column = rand() % n;
        double sum = 0;
        for (size_t depth = 0; depth < k; depth++) {
            const size_t in_a = product * m * k + (p->trans[0] == 'n' ? depth * m + row : row * k + depth);
            const size_t in_b = product * k * n + (p->trans[1] == 'n' ? column * k + depth : depth * n + column);
            sum += (double)pattern[in_a % PERIOD] * pattern[in_b % PERIOD];
        }
        float got;
        const size_t offset = (product * m * n + column * m + row) * sizeof got;
        check(clEnqueueReadBuffer(queue, p->c, CL_TRUE, offset, sizeof got, &got, 0, NULL, NULL), "read the product");
        const int is_right = fabs(got - sum) <= 1e-3 * (fabs(sum) + sqrt(k));
        check(!is_right, "get a right product");
    }
}

static double gflops(problem *p) {
    p->a = patterned_buffer(p->batch * p->m * p->k);
    p->b = patterned_buffer(p->batch * p->k * p->n);
    p->c = patterned_buffer(p->batch * p->m * p->n);
    /* The first call compiles. */
    seconds_per_call(p, 1);
    check_product(p);

    double best = seconds_per_call(p, 1);
    for (int round = 0; round < ROUNDS; round++) best = fmin(best, seconds_per_call(p, ceil(ROUND_SECONDS / best)));
    clReleaseMemObject(p->a);
    clReleaseMemObject(p->b);
    clReleaseMemObject(p->c);
    return 2e-9 * p->batch * p->m * p->n * p->k / best;
}

int main(int count, char **arguments) {
    FILE *table = count == 2 ? fopen(arguments[1], "r") : NULL;
    char line[1024];
    if (!table || !fgets(line, sizeof line, table)) {
        fprintf(stderr, "Name a table of shapes that can be read.\n");
        return 2;
    }
    open_device();
    for (int i = 0; i < PERIOD; i++) pattern[i] = 2.0 * rand() / RAND_MAX - 1;

    puts("m\tn\tk\ttrans\tbatch\tgflops");
    while (fgets(line, sizeof line, table)) {
        problem p = {.batch = 1, .trans = "nn"};
        const int fields = sscanf(line, "%zu %zu %zu %2[ntc] %zu", &p.m, &p.n, &p.k, p.trans, &p.batch);
        if (fields == EOF) continue;
        if (fields < 3 || !p.m || !p.n || !p.k || !p.batch) {
            fprintf(stderr, "This row does not begin with m, n, k, trans and batch: %s", line);
            return 2;
        }
        printf("%zu\t%zu\t%zu\t%s\t%zu\t%.3f\n", p.m, p.n, p.k, p.trans, p.batch, gflops(&p));
        fflush(stdout);
    }
    return 0;
}
