/* Multiplies once, and prints how many programs were built from source for that. */
#define _GNU_SOURCE
#include "device.h"

#include <dlfcn.h>

static int builds;

/* The library finds this one before OpenCL's own. */
cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **strings, const size_t *lengths,
                                     cl_int *status) {
    cl_program (*real)(cl_context, cl_uint, const char **, const size_t *, cl_int *);
    *(void **)&real = dlsym(RTLD_NEXT, "clCreateProgramWithSource");
    builds++;
    return real(context, count, strings, lengths, status);
}

int main(void) {
    const cl_context context = new_context();
    const cl_command_queue queue = new_queue(context, 0);
    float values[4] = {1, 2, 3, 4};
    const cl_mem input = upload(context, values, sizeof values), output = upload(context, values, sizeof values);
    const gemmcrowd_product product = square_product(2, input, input, output);
    cl_event done;
    CHECK(gemmcrowd_enqueue(queue, &product, 0, NULL, &done) == GEMMCROWD_SUCCESS);
    download(queue, done, output, values, sizeof values);
    CHECK(values[0] == 7 && values[1] == 10 && values[2] == 15 && values[3] == 22);
    printf("%d\n", builds);
    return 0;
}
