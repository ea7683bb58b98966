// An OpenCL layer that plays a driver which compiles one kernel wrongly. It leaves out the launches of each program
// whose build options hold the text in SPOIL.
#include "layer.h"

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                     const size_t *global, const size_t *local, cl_uint count, const cl_event *events, cl_event *event) {
    const char *spoilt = getenv("SPOIL");
    if (spoilt && strstr(options_of(kernel), spoilt)) {
        return below->clEnqueueMarkerWithWaitList(queue, count, events, event);
    }
    return below->clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, count, events, event);
}

static void intercept(struct _cl_icd_dispatch *ours) { ours->clEnqueueNDRangeKernel = launch; }
