/* Multiplies two small matrices on the first OpenCL device, and prints the product.
 *
 *     cc multiply.c $(pkg-config --cflags --libs gemmcrowd) -o multiply
 */
#define CL_TARGET_OPENCL_VERSION 120
#include <gemmcrowd.h>
#include <stdio.h>
#include <stdlib.h>

enum { M = 2, N = 2, K = 3 };

static void check(cl_int status, const char *step) {
    if (status == CL_SUCCESS) return;
    fprintf(stderr, "OpenCL could not %s: status %d\n", step, status);
    exit(1);
}

static cl_mem upload(cl_context context, float *values, size_t bytes) {
    cl_int status;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, bytes, values, &status);
    check(status, "make a buffer");
    return buffer;
}

int main(void) {
    cl_platform_id platform;
    cl_device_id device;
    cl_int status;
    check(clGetPlatformIDs(1, &platform, NULL), "find a platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "find a device");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "make a context");
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
    check(status, "make a queue");

    float a[M][K] = {{1, 2, 3}, {4, 5, 6}};
    float b[K][N] = {{1, 0}, {0, 1}, {2, 2}};
    float c[M][N] = {{0}};

    /* C = 1 A B + 0 C. Fields that are left out are zero. */
    const gemmcrowd_product product = {
        .precision = GEMMCROWD_SINGLE,
        .layout = GEMMCROWD_ROW_MAJOR,
        .m = M, .n = N, .k = K,
        .alpha = {.real = 1},
        .a = {.buffer = upload(context, &a[0][0], sizeof a), .leading_dimension = K},
        .b = {.buffer = upload(context, &b[0][0], sizeof b), .leading_dimension = N},
        .c = {.buffer = upload(context, &c[0][0], sizeof c), .leading_dimension = N},
    };
    cl_event done;
    if (gemmcrowd_enqueue(queue, &product, 0, NULL, &done) != GEMMCROWD_SUCCESS) {
        fprintf(stderr, "%s\n", gemmcrowd_error_message());
        return 1;
    }
    check(clEnqueueReadBuffer(queue, product.c.buffer, CL_TRUE, 0, sizeof c, c, 1, &done, NULL), "read the product");
    for (int row = 0; row < M; row++) printf("%g %g\n", c[row][0], c[row][1]);

    gemmcrowd_release(context);
    clReleaseEvent(done);
    clReleaseMemObject(product.a.buffer);
    clReleaseMemObject(product.b.buffer);
    clReleaseMemObject(product.c.buffer);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return 0;
}
