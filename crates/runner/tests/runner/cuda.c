// Stands in for CUDA's driver, cuBLAS and cuBLASLt in single precision, on the host. Its one card is the first OpenCL
// device. It refuses calls that keep using the same matrices, and only its fastest algorithm is right.
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define IGNORED(name) int name() { return 0; }
IGNORED(cuInit) IGNORED(cuDeviceGet) IGNORED(cuDevicePrimaryCtxRetain) IGNORED(cuCtxSetCurrent) IGNORED(cuCtxSynchronize)
IGNORED(cublasCreate_v2) IGNORED(cublasSetMathMode) IGNORED(cublasDestroy_v2) IGNORED(cublasLtCreate)
IGNORED(cublasLtMatmulPreferenceCreate) IGNORED(cublasLtMatmulPreferenceSetAttribute)

int cuDeviceGetCount(int *count) { return *count = 1, 0; }
int cuDeviceGetUuid(char *uuid) {
    void *opencl = dlopen("libOpenCL.so.1", RTLD_NOW), *platform, *device;
    ((int (*)(int, void *, void *))dlsym(opencl, "clGetPlatformIDs"))(1, &platform, 0);
    ((int (*)(void *, long, int, void *, void *))dlsym(opencl, "clGetDeviceIDs"))(platform, 0xffffffff, 1, &device, 0);
    return ((int (*)(void *, int, long, void *, void *))dlsym(opencl, "clGetDeviceInfo"))(device, 0x106A, 16, uuid, 0);
}
int cuMemAlloc_v2(void **address, size_t bytes) { return posix_memalign(address, 256, bytes); }
int cuMemFree_v2(void *address) { return free(address), 0; }
int cuMemcpyHtoD_v2(void *to, void *from, size_t bytes) { return memcpy(to, from, bytes), 0; }
int cuMemcpyDtoH_v2(void *to, void *from, size_t bytes) { return memcpy(to, from, bytes), 0; }
int cublasGetProperty(int part, int *value) { return *value = part + 1, 0; }
int cublasLtGetProperty(int part, int *value) { return *value = part + 1, 0; }

typedef struct { int64_t rows, columns, leading, batch, stride; } Layout;

static int gemm(int trans_a, int trans_b, int k, float alpha, float *a, Layout la, float *b, Layout lb, float *c, Layout lc) {
    static float *last;
    static int repeats;
    repeats = a == last ? repeats + 1 : 0;
    last = a;
    for (int product = 0; product < lc.batch; product++, a += la.stride, b += lb.stride, c += lc.stride)
        for (int j = 0; j < lc.columns; j++)
            for (int i = 0; i < lc.rows; i++) {
                float sum = 0;
                for (int l = 0; l < k; l++)
                    sum += a[trans_a ? l + i * la.leading : i + l * la.leading] * b[trans_b ? j + l * lb.leading : l + j * lb.leading];
                c[i + j * lc.leading] = alpha * sum;
            }
    return repeats > 1 || (uintptr_t)last % 256;
}

int cublasGemmStridedBatchedEx(void *handle, int trans_a, int trans_b, int m, int n, int k, float *alpha,
                               float *a, int type_a, int lda, int64_t stride_a, float *b, int type_b, int ldb, int64_t stride_b,
                               float *beta, float *c, int type_c, int ldc, int64_t stride_c, int batch) {
    return gemm(trans_a, trans_b, k, *alpha, a, (Layout){0, 0, lda, batch, stride_a}, b, (Layout){0, 0, ldb, batch, stride_b},
                c, (Layout){m, n, ldc, batch, stride_c});
}

int cublasGemmEx(void *handle, int trans_a, int trans_b, int m, int n, int k, float *alpha,
                 float *a, int type_a, int lda, float *b, int type_b, int ldb, float *beta, float *c, int type_c, int ldc) {
    return gemm(trans_a, trans_b, k, *alpha, a, (Layout){0, 0, lda}, b, (Layout){0, 0, ldb}, c, (Layout){m, n, ldc, 1});
}

int cublasLtMatmulDescCreate(int **attributes, int compute, int scale) { return *attributes = calloc(8, 4), compute != 68 || scale; }
int cublasLtMatmulDescSetAttribute(int *attributes, int which, int *value, size_t bytes) { return attributes[which] = *value, bytes != 4; }
int cublasLtMatrixLayoutCreate(Layout **layout, int type, uint64_t rows, uint64_t columns, int64_t leading) {
    return *(*layout = malloc(sizeof **layout)) = (Layout){rows, columns, leading, 1}, type;
}
int cublasLtMatrixLayoutSetAttribute(Layout *layout, int which, void *value, size_t bytes) {
    if (which == 5) return layout->batch = *(int32_t *)value, bytes != 4;
    return layout->stride = *(int64_t *)value, which != 6 || bytes != 8;
}

typedef struct { uint64_t algorithm[8]; size_t workspace; int status; float waves; int reserved[4]; } Suggestion;
enum { REFUSED = 1, FASTEST = 3 };

int cublasLtMatmulAlgoGetHeuristic(void *handle, int *attributes, Layout *a, Layout *b, Layout *c, Layout *d, void *preference,
                                   int room, Suggestion *suggestions, int *count) {
    for (*count = 0; *count < 5; ++*count) suggestions[*count] = (Suggestion){{*count}};
    return room < 5;
}

int cublasLtMatmul(void *handle, int *attributes, float *alpha, float *a, Layout *la, float *b, Layout *lb, float *beta,
                   float *c, Layout *lc, float *d, Layout *ld, uint64_t *algorithm, void *workspace, size_t bytes, void *stream) {
    if (*algorithm == REFUSED) return 15;
    if (*algorithm != FASTEST) return usleep(20000), 0;
    return gemm(attributes[3], attributes[4], attributes[3] ? la->rows : la->columns, *alpha, a, *la, b, *lb, d, *ld);
}
