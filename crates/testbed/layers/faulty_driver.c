// An OpenCL layer that makes the driver below it misbehave as FAULT says. Most faults hit one candidate alone.
// It leaves notes for the test as files in the working folder.
#include "layer.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

static int is(const char *fault) { return strcmp(getenv("FAULT"), fault) == 0; }

// FAULT="miscompiles TEXT" leaves out the launches of every program whose build options hold the text.
static int is_miscompiled(const char *options) {
    static const char prefix[] = "miscompiles ";
    return strncmp(getenv("FAULT"), prefix, strlen(prefix)) == 0 && strstr(options, getenv("FAULT") + strlen(prefix));
}

static int plays_a_gpu(void) { return is("a few bytes of local memory") || is("one compute unit") || is("full at first"); }

// Adds a line with this process's id.
static void leave_note(const char *file) {
    const int note = open(file, O_CREAT | O_WRONLY | O_APPEND, 0600);
    dprintf(note, "%d\n", getpid());
    close(note);
}

static void wait_for_the_test(void) {
    if (access("go", F_OK) != 0) leave_note("waiting");
    while (access("go", F_OK) != 0) usleep(5000);
}

static int is_first_platform(cl_platform_id platform) {
    cl_platform_id first;
    below->clGetPlatformIDs(1, &first, NULL);
    return platform == first;
}

static cl_int list_devices(cl_platform_id platform, cl_device_type type, cl_uint count, cl_device_id *devices,
                           cl_uint *found) {
    if (is("first driver crashes") && is_first_platform(platform)) abort();
    if (is("first driver has a status of its own") && is_first_platform(platform)) return -7777;
    return below->clGetDeviceIDs(platform, type, count, devices, found);
}

static cl_int describe(cl_device_id device, cl_device_info name, size_t size, void *value, size_t *written) {
    const cl_int status = below->clGetDeviceInfo(device, name, size, value, written);
    if (!value) return status;
    if (name == CL_DEVICE_VERSION && is("version 1.1")) memcpy(value, "OpenCL 1.1", 10);
    if (name == CL_DEVICE_TYPE && plays_a_gpu()) *(cl_device_type *)value = CL_DEVICE_TYPE_GPU;
    if (name == CL_DEVICE_LOCAL_MEM_SIZE && plays_a_gpu()) *(cl_ulong *)value = 48 << 10;
    if (name == CL_DEVICE_MAX_COMPUTE_UNITS && is("one compute unit")) *(cl_uint *)value = 1;
    if (name == CL_DEVICE_SINGLE_FP_CONFIG && is("rounds toward zero")) *(cl_bitfield *)value = CL_FP_ROUND_TO_ZERO;
    return status;
}

static cl_context open_context(const cl_context_properties *properties, cl_uint count, const cl_device_id *devices,
                               void (*notify)(const char *, const void *, size_t, void *), void *data, cl_int *status) {
    // The first process keeps the lock for its life.
    if (is("one context") && flock(open("context.lock", O_CREAT | O_RDWR | O_CLOEXEC, 0600), LOCK_EX | LOCK_NB)) {
        leave_note("context.refused");
        *status = CL_DEVICE_NOT_AVAILABLE;
        return NULL;
    }
    return below->clCreateContext(properties, count, devices, notify, data, status);
}

static cl_int describe_queue(cl_command_queue queue, cl_command_queue_info name, size_t size, void *value,
                             size_t *written) {
    if (is("a queue without answers")) return -7777;
    return below->clGetCommandQueueInfo(queue, name, size, value, written);
}

static cl_mem allocate(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *status) {
    static int buffers;
    if (is("crash at the first buffer")) abort();
    if ((is("full at first") || is("a full CPU at first")) && buffers++ == 0) {
        *status = CL_MEM_OBJECT_ALLOCATION_FAILURE;
        return NULL;
    }
    return below->clCreateBuffer(context, flags, size, host, status);
}

static cl_program create_program(cl_context context, cl_uint count, const char **sources, const size_t *lengths,
                                 cl_int *status) {
    if (!is("reads C though beta is zero")) return below->clCreateProgramWithSource(context, count, sources, lengths, status);
    static const char test[] = "is_zero(by.beta)";
    char *source = strdup(sources[0]);
    for (char *at; (at = strstr(source, test));) {
        memset(at, ' ', strlen(test));
        *at = '0';
    }
    const cl_program program = below->clCreateProgramWithSource(context, 1, (const char **)&source, NULL, status);
    free(source);
    return program;
}

static cl_int build(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
                    void (*notify)(cl_program, void *), void *data) {
    if (is("no compiler")) return CL_COMPILER_NOT_AVAILABLE;
    // A binary is built without options.
    if (!options) return below->clBuildProgram(program, count, devices, options, notify, data);
    if (is("abort in the compiler") && is_victim(options)) {
        fputs("LLVM ERROR: out of registers\n", stderr);
        for (int frame = 0; frame < 40; frame++) fprintf(stderr, "#%d in the compiler\n", frame);
        abort();
    }
    if (is("refuses the families for CPUs") && strstr(options, "-DVECTORS=")) return CL_BUILD_PROGRAM_FAILURE;
    if (is("a few bytes of local memory") && strstr(options, "-DWORDS=12288")) return CL_BUILD_PROGRAM_FAILURE;
    return below->clBuildProgram(program, count, devices, options, notify, data);
}

static cl_kernel create_kernel(cl_program program, const char *name, cl_int *status) {
    const cl_kernel kernel = below->clCreateKernel(program, name, status);
    if (!is("compiles when a kernel is made") || !kernel || !is_victim(options_of(kernel))) return kernel;
    *status = CL_INVALID_PROGRAM_EXECUTABLE;
    return NULL;
}

static cl_int describe_kernel(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info name, size_t size,
                              void *value, size_t *written) {
    const cl_int status = below->clGetKernelWorkGroupInfo(kernel, device, name, size, value, written);
    if (value && name == CL_KERNEL_WORK_GROUP_SIZE && is("too many registers") && is_victim(options_of(kernel))) {
        *(size_t *)value = 0;
    }
    return status;
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                     const size_t *global, const size_t *local, cl_uint count, const cl_event *events, cl_event *event) {
    static int is_spoilt, has_compiled;
    const int hits = is_victim(options_of(kernel));
    // Only the timed size, and not the checks' smaller ones.
    const int is_timed = global[0] == TIMED_ITEMS;
    if (hits && is("too many registers")) abort();
    // This is longer than any launch may take.
    if (hits && global[0] == FIRST_ITEMS && is("compiles at the first launch") && !has_compiled++) sleep(25);
    if (hits && is_timed) {
        while (is("hang")) pause();
        if (is("wait")) wait_for_the_test();
        if (is("crash")) abort();
        if (is("garbage")) return below->clEnqueueMarkerWithWaitList(queue, count, events, event);
        if (is("a status of its own")) return -7777;
        is_spoilt = is("spoilt context");
    }
    if (is_miscompiled(options_of(kernel))) return below->clEnqueueMarkerWithWaitList(queue, count, events, event);
    if (is_spoilt || is("out of resources")) return CL_OUT_OF_RESOURCES;
    return below->clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, count, events, event);
}

static cl_int profile(cl_event event, cl_profiling_info name, size_t size, void *value, size_t *written) {
    const cl_int status = below->clGetEventProfilingInfo(event, name, size, value, written);
    if (value && is("timer at zero")) *(cl_ulong *)value = 0;
    if (value && is("timer 42 times short")) *(cl_ulong *)value /= 42;
    return status;
}

static void intercept(struct _cl_icd_dispatch *ours) {
    ours->clGetDeviceIDs = list_devices;
    ours->clGetDeviceInfo = describe;
    ours->clCreateContext = open_context;
    ours->clGetCommandQueueInfo = describe_queue;
    ours->clCreateBuffer = allocate;
    ours->clCreateProgramWithSource = create_program;
    ours->clBuildProgram = build;
    ours->clCreateKernel = create_kernel;
    ours->clGetKernelWorkGroupInfo = describe_kernel;
    ours->clEnqueueNDRangeKernel = launch;
    ours->clGetEventProfilingInfo = profile;
    if (is("crash at exit")) atexit(abort);
}
