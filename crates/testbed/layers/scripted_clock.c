// Gives the client's workers a clock that only their launches move, so that a test decides what is measured however
// busy the machine is. Kernels still run, and are checked. It is loaded both as an OpenCL layer and by LD_PRELOAD.
//
//   SCRIPT=steady              a launch takes 4 to 8 ms, by its build options
//   SCRIPT=equal               every launch takes 4 ms
//   SCRIPT=one is poor         so does every launch, but those of the program with the options POOR take ten times as long
//   SCRIPT=slows in a search   the victim holds the search up for long enough that the control is due, and halves the speed
//   SCRIPT=slows in a final    the speed halves in the middle of the first final
//   SCRIPT=victim wins         the victim takes a little less than any other
//   SCRIPT=victim crashes      it does so in a final
//   SCRIPT=default crashes     the default of a CPU does so in a final
#include "layer.h"

#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { MILLISECOND = 1000000, REMEMBERED = 4096 };

static int is_worker;
static cl_ulong now = MILLISECOND;
static struct {
    cl_event event;
    cl_ulong start, end;
} spans[REMEMBERED];
static unsigned span_count;

static int is(const char *script) { return strcmp(getenv("SCRIPT"), script) == 0; }

__attribute__((constructor)) static void begin(int count, char **arguments) {
    is_worker = count == 2 && strcmp(arguments[1], "worker") == 0;
}

int clock_gettime(clockid_t clock, struct timespec *time) {
    if (!is_worker || clock != CLOCK_MONOTONIC || gettid() != getpid()) return syscall(SYS_clock_gettime, clock, time);
    now += 100;
    *time = (struct timespec){now / 1000000000, now % 1000000000};
    return 0;
}

static cl_ulong usual_time(const char *options) {
    unsigned hash = 0;
    if (is("victim wins") && is_victim(options)) return 3.9 * MILLISECOND;
        if (is("one is poor")) return (strstr(options, getenv("POOR")) ? 40 : 4) * MILLISECOND;
    while (*options && !is("equal")) hash = hash * 31 + *options++;
    return 4 * MILLISECOND + hash % 997 * 4000;
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                     const size_t *global, const size_t *local, cl_uint count, const cl_event *events, cl_event *event) {
    static int slowdown = 1, final_launches, has_met_victim;
    const char *options = options_of(kernel);
    const int is_timed_victim = is_victim(options) && global[0] == TIMED_ITEMS;
    if (is("slows in a search") && is_timed_victim && slowdown == 1) {
        sleep(6);
        slowdown = 2;
    }
    // Only a final takes no events. Its 22 rounds launch the victim three or four times each.
    if (is("slows in a final") && is_timed_victim && !event && ++final_launches == 40) slowdown = 2;
    if (is("victim crashes") && is_timed_victim && !event) abort();
    has_met_victim |= is_timed_victim && !event;
    if (is("default crashes") && has_met_victim && strstr(options, "-DVECTORS=")) abort();

    const cl_int status = below->clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, count, events, event);
    const cl_ulong start = now;
    now += slowdown * usual_time(options);
    if (event) spans[span_count++ % REMEMBERED] = (__typeof__(spans[0])){*event, start, now};
    return status;
}

static cl_int profile(cl_event event, cl_profiling_info name, size_t size, void *value, size_t *written) {
    // An event's address is used again, so the latest counts.
    for (unsigned age = 1; age <= REMEMBERED && age <= span_count; age++) {
        const unsigned at = (span_count - age) % REMEMBERED;
        if (spans[at].event != event) continue;
        *(cl_ulong *)value = name == CL_PROFILING_COMMAND_END ? spans[at].end : spans[at].start;
        return CL_SUCCESS;
    }
    return below->clGetEventProfilingInfo(event, name, size, value, written);
}

static void intercept(struct _cl_icd_dispatch *ours) {
    ours->clEnqueueNDRangeKernel = launch;
    ours->clGetEventProfilingInfo = profile;
}
