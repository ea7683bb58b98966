// What makes a library an OpenCL layer. The file that includes this defines `intercept`.
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <stdlib.h>
#include <string.h>

static const struct _cl_icd_dispatch *below;

static void intercept(struct _cl_icd_dispatch *ours);

// The options that a kernel was built with, until the next call.
static const char *options_of(cl_kernel kernel) {
    static _Thread_local char options[1024];
    cl_program program;
    cl_device_id device;
    options[0] = 0;
    below->clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof program, &program, NULL);
    below->clGetProgramInfo(program, CL_PROGRAM_DEVICES, sizeof device, &device, NULL);
    below->clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_OPTIONS, sizeof options, options, NULL);
    return options;
}

// The second of the three Configs that the client's tests search.
static int is_victim(const char *options) { return options && strstr(options, "-DITEM_M=1 -DITEM_N=1 -DDEPTH=2 "); }

// It has a work-item for each element of C. The tests time it at 320 x 320, and the runner first launches it at 64 x 64.
enum { TIMED_ITEMS = 320 * 320, FIRST_ITEMS = 64 * 64 };

cl_int clGetLayerInfo(cl_layer_info name, size_t size, void *value, size_t *written) {
    if (name != CL_LAYER_API_VERSION || (value && size < sizeof(cl_layer_api_version))) return CL_INVALID_VALUE;
    if (value) *(cl_layer_api_version *)value = CL_LAYER_API_VERSION_100;
    if (written) *written = sizeof(cl_layer_api_version);
    return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint count, const struct _cl_icd_dispatch *target, cl_uint *our_count,
                   const struct _cl_icd_dispatch **layer) {
    static struct _cl_icd_dispatch ours;
    (void)count;
    below = target;
    intercept(&ours);
    *our_count = sizeof ours / sizeof ours.clBuildProgram;
    *layer = &ours;
    return CL_SUCCESS;
}
