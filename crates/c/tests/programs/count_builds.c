/* Multiplies once, and prints how many programs were built from source for that. An argument makes it scale C as well,
 * or work on a sub-device. */
#include "device.h"

static int builds;

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **strings, const size_t *lengths,
                                     cl_int *status) {
    FIND_REAL(clCreateProgramWithSource);
    builds++;
    return real(context, count, strings, lengths, status);
}

int main(int count, char **arguments) {
    const char *variant = count > 1 ? arguments[1] : "";
    cl_device_id device = first_device();
    if (strcmp(variant, "on a sub-device") == 0) {
        const cl_device_partition_property one_unit[] = {CL_DEVICE_PARTITION_BY_COUNTS, 1, 0, 0};
        CHECK(clCreateSubDevices(first_device(), one_unit, 1, &device, NULL) == CL_SUCCESS);
    }
    const cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    const cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    const cl_mem input = filled(context, 4, 3);
    gemmcrowd_product product = square_product(2, input, input, filled(context, 4, 0));
    cl_event done;
    CHECK(gemmcrowd_enqueue(queue, &product, 0, NULL, &done) == GEMMCROWD_SUCCESS);
    expect_filled(queue, done, product.c.buffer, 4, 18);
    if (strcmp(variant, "and scale") == 0) {
        product.alpha.real = 0, product.beta.real = 2;
        CHECK(gemmcrowd_enqueue(queue, &product, 0, NULL, &done) == GEMMCROWD_SUCCESS);
        expect_filled(queue, done, product.c.buffer, 4, 36);
    }
    printf("%d\n", builds);
    return 0;
}
