/* What the test programs share. It compiles as C and as C++, and knows nothing of gemmcrowd. */
#define CL_TARGET_OPENCL_VERSION 120
#include <clblast_c.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(holds)                                                                                                   \
    do {                                                                                                               \
        if (holds) break;                                                                                              \
        fprintf(stderr, "%s:%d: %s fails\n", __FILE__, __LINE__, #holds);                                              \
        exit(1);                                                                                                       \
    } while (0)

static cl_context context;
static cl_command_queue queue;

static inline void open_device(cl_command_queue_properties properties) {
    cl_platform_id platform;
    cl_device_id device;
    CHECK(clGetPlatformIDs(1, &platform, NULL) == CL_SUCCESS);
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) == CL_SUCCESS);
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, properties, NULL);
    CHECK(queue != NULL);
}

static inline cl_mem upload(void *values, size_t bytes) {
    const cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, bytes, values, NULL);
    CHECK(buffer != NULL);
    return buffer;
}

/* Waits for `done` and releases it. */
static inline void download(cl_event done, cl_mem buffer, void *values, size_t bytes) {
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, bytes, values, 1, &done, NULL) == CL_SUCCESS);
    CHECK(clReleaseEvent(done) == CL_SUCCESS);
}
