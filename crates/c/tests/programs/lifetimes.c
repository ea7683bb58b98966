/* The memory and the contexts that the library holds. Its kernel for these sizes copies A and B. */
#include "device.h"

#include <unistd.h>

enum { MIB = 1 << 20, CONTEXTS = 20, SMALL = 160 };

/* The library's buffers that have no initial content, which are its scratch. */
static struct {
    cl_mem buffer;
    size_t bytes;
} scratch[1024];
static size_t scratch_count, scratch_bytes;
static int builds, context_references;

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t bytes, void *host, cl_int *status) {
    FIND_REAL(clCreateBuffer);
    const cl_mem buffer = real(context, flags, bytes, host, status);
    if (host) return buffer;
    CHECK(scratch_count < sizeof scratch / sizeof *scratch);
    scratch[scratch_count].buffer = buffer;
    scratch_bytes += scratch[scratch_count++].bytes = bytes;
    return buffer;
}

cl_int clReleaseMemObject(cl_mem buffer) {
    FIND_REAL(clReleaseMemObject);
    for (size_t i = 0; i < scratch_count; i++) {
        if (scratch[i].buffer != buffer) continue;
        scratch_bytes -= scratch[i].bytes;
        scratch[i] = scratch[--scratch_count];
    }
    return real(buffer);
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
                      void(CL_CALLBACK *notify)(cl_program, void *), void *data) {
    FIND_REAL(clBuildProgram);
    builds++;
    return real(program, count, devices, options, notify, data);
}

cl_int clRetainContext(cl_context context) {
    FIND_REAL(clRetainContext);
    context_references++;
    return real(context);
}

cl_int clReleaseContext(cl_context context) {
    FIND_REAL(clReleaseContext);
    context_references--;
    return real(context);
}

static void multiply(cl_context context, cl_command_queue queue, size_t side) {
    const cl_mem input = filled(context, side * side, 2), output = filled(context, side * side, 0);
    const gemmcrowd_product product = square_product(side, input, input, output);
    cl_event done;
    CHECK(gemmcrowd_enqueue(queue, &product, 0, NULL, &done) == GEMMCROWD_SUCCESS);
    expect_filled(queue, done, output, side * side, 4 * side);
    CHECK(clFinish(queue) == CL_SUCCESS);
    CHECK(clReleaseMemObject(input) == CL_SUCCESS && clReleaseMemObject(output) == CL_SUCCESS);
}

/* The library lets go during later calls. The bound is only there so that a fault cannot hang the test. */
#define SOON(holds)                                                                                                    \
    do {                                                                                                               \
        for (int calls = 0; calls < 1000 && !(holds); calls++) multiply(context, queue, SMALL), usleep(20000);         \
        CHECK(holds);                                                                                                  \
    } while (0)

static void scratch_keeps_to_the_limit(cl_context context, cl_command_queue queue) {
    multiply(context, queue, 1024);
    CHECK(scratch_bytes == 8 * MIB);
    CHECK(gemmcrowd_set_scratch_limit(2 * MIB) == GEMMCROWD_SUCCESS && scratch_bytes == 0);
    for (size_t side = 1000; side > 100; side /= 2) {
        multiply(context, queue, side);
        CHECK(scratch_bytes > MIB / 2 && scratch_bytes <= 2 * MIB);
    }
}

static void scratch_goes_with_its_queue(cl_context context, cl_command_queue queue) {
    gemmcrowd_release(context);
    multiply(context, queue, SMALL);
    const size_t of_one_queue = scratch_bytes;
    for (int i = 0; i < 4; i++) {
        const cl_command_queue other = new_queue(context, i % 2 ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0);
        multiply(context, other, SMALL);
        CHECK(clReleaseCommandQueue(other) == CL_SUCCESS && scratch_bytes == of_one_queue);
    }
    multiply(context, queue, SMALL);
    SOON(scratch_bytes == of_one_queue);
}

static void contexts_are_kept_exactly_while_they_are_in_use(cl_context context, cl_command_queue queue) {
    gemmcrowd_release(context);
    multiply(context, queue, SMALL);
    const int before = context_references;
    cl_context contexts[CONTEXTS];
    cl_command_queue kept[CONTEXTS];
    for (int i = 0; i < CONTEXTS; i++) {
        contexts[i] = new_context();
        multiply(contexts[i], kept[i] = new_queue(contexts[i], 0), SMALL);
    }
    builds = 0;
    for (int i = 0; i < CONTEXTS; i++) {
        multiply(contexts[i], kept[i], SMALL);
        CHECK(clReleaseCommandQueue(kept[i]) == CL_SUCCESS);
    }
    /* Now each call has a queue of its own. */
    for (int call = 0; call < 2 * CONTEXTS; call++) {
        const cl_command_queue passing = new_queue(contexts[call % CONTEXTS], 0);
        multiply(contexts[call % CONTEXTS], passing, SMALL);
        CHECK(clReleaseCommandQueue(passing) == CL_SUCCESS);
    }
    CHECK(builds == 0);
    for (int i = 0; i < CONTEXTS; i++) CHECK(clReleaseContext(contexts[i]) == CL_SUCCESS);
    /* Our own releases were counted too. */
    SOON(context_references == before - CONTEXTS);
}

int main(void) {
    const cl_context context = new_context();
    const cl_command_queue queue = new_queue(context, 0);
    scratch_keeps_to_the_limit(context, queue);
    scratch_goes_with_its_queue(context, queue);
    contexts_are_kept_exactly_while_they_are_in_use(context, queue);
    puts("right");
    return 0;
}
