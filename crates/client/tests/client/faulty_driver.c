// An OpenCL layer that makes the driver below it misbehave as FAULT says. Most faults hit one candidate alone.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

static struct _cl_icd_dispatch ours;
static const struct _cl_icd_dispatch *below;

static int is(const char *fault) { return strcmp(getenv("FAULT"), fault) == 0; }

static int is_victim(const char *options) { return options && strstr(options, "-DITEM_M=1 -DITEM_N=1 -DDEPTH=2 "); }

static cl_context open_context(const cl_context_properties *properties, cl_uint count, const cl_device_id *devices,
                               void (*notify)(const char *, const void *, size_t, void *), void *data, cl_int *status) {
    // The first process keeps the lock for its life.
    if (is("one context") && flock(open("context.lock", O_CREAT | O_RDWR | O_CLOEXEC, 0600), LOCK_EX | LOCK_NB)) {
        close(open("context.refused", O_CREAT | O_RDWR, 0600));
        *status = CL_DEVICE_NOT_AVAILABLE;
        return NULL;
    }
    return below->clCreateContext(properties, count, devices, notify, data, status);
}

static cl_int build(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
                    void (*notify)(cl_program, void *), void *data) {
    if (is("abort in the compiler") && is_victim(options)) abort();
    return below->clBuildProgram(program, count, devices, options, notify, data);
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                     const size_t *global, const size_t *local, cl_uint count, const cl_event *events, cl_event *event) {
    static int is_spoilt;
    cl_program program;
    cl_device_id device;
    char options[1024] = "";
    below->clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof program, &program, NULL);
    below->clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof device, &device, NULL);
    below->clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_OPTIONS, sizeof options, options, NULL);
    // Only the timed size, and not the checks' smaller ones.
    if (is_victim(options) && global[0] == 320) {
        while (is("hang")) pause();
        if (is("crash")) abort();
        if (is("garbage")) return below->clEnqueueMarkerWithWaitList(queue, count, events, event);
        is_spoilt = is("spoilt context");
    }
    if (is_spoilt) return CL_OUT_OF_RESOURCES;
    return below->clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, count, events, event);
}

static cl_int profile(cl_event event, cl_profiling_info name, size_t size, void *value, size_t *written) {
    const cl_int status = below->clGetEventProfilingInfo(event, name, size, value, written);
    if (value && is("timer at zero")) *(cl_ulong *)value = 0;
    if (value && is("timer 42 times short")) *(cl_ulong *)value /= 42;
    return status;
}

static cl_int describe(cl_device_id device, cl_device_info name, size_t size, void *value, size_t *written) {
    const cl_int status = below->clGetDeviceInfo(device, name, size, value, written);
    if (value && name == CL_DEVICE_VERSION && is("version 1.1")) memcpy(value, "OpenCL 1.1", 10);
    return status;
}

cl_int clGetLayerInfo(cl_layer_info name, size_t size, void *value, size_t *written) {
    if (name != CL_LAYER_API_VERSION || (value && size < sizeof(cl_layer_api_version))) return CL_INVALID_VALUE;
    if (value) *(cl_layer_api_version *)value = CL_LAYER_API_VERSION_100;
    if (written) *written = sizeof(cl_layer_api_version);
    return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint count, const struct _cl_icd_dispatch *target, cl_uint *our_count,
                   const struct _cl_icd_dispatch **layer) {
    (void)count;
    below = target;
    ours.clGetDeviceInfo = describe;
    ours.clCreateContext = open_context;
    ours.clBuildProgram = build;
    ours.clEnqueueNDRangeKernel = launch;
    ours.clGetEventProfilingInfo = profile;
    *our_count = sizeof ours / sizeof ours.clBuildProgram;
    *layer = &ours;
    if (is("crash at exit")) atexit(abort);
    return CL_SUCCESS;
}
