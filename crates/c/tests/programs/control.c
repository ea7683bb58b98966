/* Preparing, describing and timing, and structs of other releases. The winner for 160 copies A and B first. */
#include "device.h"

enum { SIDE = 160, AREA = SIDE * SIDE };

static int builds, launches;
static cl_event launched[2];

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
                      void(CL_CALLBACK *notify)(cl_program, void *), void *data) {
    FIND_REAL(clBuildProgram);
    builds++;
    return real(program, count, devices, options, notify, data);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                              const size_t *global, const size_t *local, cl_uint count, const cl_event *after, cl_event *event) {
    FIND_REAL(clEnqueueNDRangeKernel);
    const cl_int status = real(queue, kernel, dimensions, offset, global, local, count, after, event);
    launched[launches++ % 2] = event ? *event : NULL;
    return status;
}

static void prepare_and_describe(cl_command_queue queue) {
    const gemmcrowd_product products[] = {
        {.precision = GEMMCROWD_SINGLE, .layout = GEMMCROWD_COLUMN_MAJOR, .m = SIDE, .n = SIDE, .k = SIDE},
        {.precision = GEMMCROWD_SINGLE, .layout = GEMMCROWD_ROW_MAJOR, .m = 3, .n = 4, .k = 5},
        {.precision = GEMMCROWD_SINGLE},
    };
    CHECK(gemmcrowd_set_cache_folder(NULL) == GEMMCROWD_SUCCESS);
    CHECK(gemmcrowd_prepare(queue, products, sizeof *products, NULL, 1) == GEMMCROWD_SUCCESS && builds == 1);
    CHECK(gemmcrowd_set_cache_folder("kernels") == GEMMCROWD_SUCCESS);
    CHECK(gemmcrowd_prepare(queue, products, sizeof *products, (size_t[]){1, 7}, 2) == GEMMCROWD_SUCCESS && builds == 2);
    FAILS(gemmcrowd_prepare(queue, products, sizeof *products, NULL, 3), GEMMCROWD_INVALID_ARGUMENT, "in product 2, the layout");
    FAILS(gemmcrowd_prepare(queue, products, sizeof &products, NULL, 1), GEMMCROWD_INVALID_ARGUMENT, "not sizeof");

    gemmcrowd_source source;
    const char *kernel;
    CHECK(gemmcrowd_describe(queue, &products[0], sizeof *products, 1, &source, &kernel) == GEMMCROWD_SUCCESS);
    CHECK(source == GEMMCROWD_SOURCE_TUNED && strncmp(kernel, "packed ", 7) == 0);
    CHECK(gemmcrowd_describe(queue, &products[1], sizeof *products, 7, &source, NULL) == GEMMCROWD_SUCCESS);
    CHECK(source == GEMMCROWD_SOURCE_DEFAULT);
}

static void a_prepared_call_only_launches_and_gives_both_events(cl_command_queue queue, const gemmcrowd_product *product) {
    cl_event first, last;
    builds = launches = 0;
    CHECK(gemmcrowd_enqueue_timed(queue, product, sizeof *product, 1, 0, NULL, &first, &last) == GEMMCROWD_SUCCESS);
    CHECK(builds == 0 && launches == 2 && first == launched[0] && last == launched[1]);
    expect_filled(queue, last, product->c.buffer, AREA, SIDE);
    CHECK(clReleaseEvent(first) == CL_SUCCESS);
}

static void structs_of_other_releases_are_read(cl_command_queue queue, const gemmcrowd_product *product) {
    struct {
        gemmcrowd_product known;
        size_t later;
    } grown = {*product, 0};
    CHECK(gemmcrowd_enqueue_timed(queue, &grown.known, sizeof grown, 1, 0, NULL, NULL, NULL) == GEMMCROWD_SUCCESS);
    grown.later = 1;
    FAILS(gemmcrowd_enqueue_timed(queue, &grown.known, sizeof grown, 1, 0, NULL, NULL, NULL), GEMMCROWD_UNSUPPORTED, "later library");

    /* A caller without the header passes no size, and what follows its struct is not read. */
    __typeof__(gemmcrowd_enqueue) *exported;
    *(void **)&exported = dlsym(RTLD_DEFAULT, "gemmcrowd_enqueue");
    cl_event done;
    CHECK(exported(queue, &grown.known, 0, NULL, &done) == GEMMCROWD_SUCCESS);
    expect_filled(queue, done, product->c.buffer, AREA, SIDE);
}

int main(void) {
    const cl_context context = new_context();
    const cl_mem input = filled(context, AREA, 1);
    const gemmcrowd_product product = square_product(SIDE, input, input, filled(context, AREA, 0));
    prepare_and_describe(new_queue(context, 0));
    a_prepared_call_only_launches_and_gives_both_events(new_queue(context, 0), &product);
    structs_of_other_releases_are_read(new_queue(context, 0), &product);
    puts("right");
    return 0;
}
