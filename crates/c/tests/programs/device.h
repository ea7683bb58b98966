/* What the test programs share. It compiles as C and as C++. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#define CL_TARGET_OPENCL_VERSION 120
#include <dlfcn.h>
#include <gemmcrowd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(holds)                                                                                                   \
    do {                                                                                                               \
        if (holds) break;                                                                                              \
        fprintf(stderr, "%s:%d: %s fails. %s\n", __FILE__, __LINE__, #holds, gemmcrowd_error_message());               \
        exit(1);                                                                                                       \
    } while (0)

#define FAILS(call, status, words) CHECK((call) == (status) && strstr(gemmcrowd_error_message(), words))

/* Declares `real` as OpenCL's own function, within a program's function of that name, which the library finds first. */
#define FIND_REAL(name)                                                                                                \
    __typeof__(name) *real;                                                                                            \
    *(void **)&real = dlsym(RTLD_NEXT, #name)

static inline cl_device_id first_device(void) {
    cl_platform_id platform;
    cl_device_id device;
    CHECK(clGetPlatformIDs(1, &platform, NULL) == CL_SUCCESS);
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) == CL_SUCCESS);
    return device;
}

static inline cl_context new_context(void) {
    const cl_device_id device = first_device();
    const cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    CHECK(context != NULL);
    return context;
}

static inline cl_command_queue new_queue(cl_context context, cl_command_queue_properties properties) {
    const cl_command_queue queue = clCreateCommandQueue(context, first_device(), properties, NULL);
    CHECK(queue != NULL);
    return queue;
}

static inline cl_mem upload(cl_context context, void *values, size_t bytes) {
    const cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, bytes, values, NULL);
    CHECK(buffer != NULL);
    return buffer;
}

/* Waits for `done` and releases it. */
static inline void download(cl_command_queue queue, cl_event done, cl_mem buffer, void *values, size_t bytes) {
    /* On PoCL a blocking read would wait for the whole queue. */
    cl_event read;
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, bytes, values, 1, &done, &read) == CL_SUCCESS);
    CHECK(clWaitForEvents(1, &read) == CL_SUCCESS && clReleaseEvent(read) == CL_SUCCESS);
    CHECK(clReleaseEvent(done) == CL_SUCCESS);
}

/* C = A B for square matrices of floats, in column-major order. */
static inline gemmcrowd_product square_product(size_t size, cl_mem a, cl_mem b, cl_mem c) {
    gemmcrowd_product product;
    memset(&product, 0, sizeof product);
    product.precision = GEMMCROWD_SINGLE;
    product.layout = GEMMCROWD_COLUMN_MAJOR;
    product.m = product.n = product.k = size;
    product.alpha.real = 1;
    product.a.buffer = a;
    product.b.buffer = b;
    product.c.buffer = c;
    product.a.leading_dimension = product.b.leading_dimension = product.c.leading_dimension = size;
    return product;
}

/* A buffer of so many floats, which all have one value. */
static inline cl_mem filled(cl_context context, size_t count, float value) {
    float *values = (float *)malloc(count * sizeof *values);
    for (size_t i = 0; i < count; i++) values[i] = value;
    const cl_mem buffer = upload(context, values, count * sizeof *values);
    free(values);
    return buffer;
}

/* Waits for `done` and releases it. */
static inline void expect_filled(cl_command_queue queue, cl_event done, cl_mem buffer, size_t count, float expected) {
    float *values = (float *)malloc(count * sizeof *values);
    download(queue, done, buffer, values, count * sizeof *values);
    for (size_t i = 0; i < count; i++) CHECK(values[i] == expected);
    free(values);
}
