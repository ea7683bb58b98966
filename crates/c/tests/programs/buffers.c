/* Buffers that overlap, that forbid access, or that lie in the program's own memory. */
#include "device.h"

static cl_context context;
static cl_command_queue queue;

#define REFUSED(product, words) FAILS(gemmcrowd_enqueue(queue, &(product), 0, NULL, NULL), GEMMCROWD_INVALID_ARGUMENT, words)

static cl_mem part_of(cl_mem whole, cl_mem_flags flags, size_t first, size_t count) {
    const cl_buffer_region region = {first * sizeof(float), count * sizeof(float)};
    const cl_mem part = clCreateSubBuffer(whole, flags, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL);
    CHECK(part != NULL);
    return part;
}

static cl_mem over(void *memory, size_t floats) {
    const cl_mem buffer = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, floats * sizeof(float), memory, NULL);
    CHECK(buffer != NULL);
    return buffer;
}

static void overlap_is_refused_through_sub_buffers_and_host_memory(void) {
    enum { SIDE = 32, AREA = SIDE * SIDE };
    static float host[2 * AREA];
    const cl_mem whole = filled(context, 2 * AREA, 1), apart = filled(context, AREA, 1);
    const cl_mem low = part_of(whole, 0, 0, AREA), middle = part_of(whole, 0, AREA / 2, AREA);
    const cl_mem pairs[][2] = {
        {whole, whole}, {whole, middle}, {middle, whole}, {low, middle}, {over(host, AREA), over(host + AREA - 1, AREA)},
    };
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++) {
        const gemmcrowd_product on_a = square_product(SIDE, pairs[i][0], apart, pairs[i][1]);
        const gemmcrowd_product on_b = square_product(SIDE, apart, pairs[i][0], pairs[i][1]);
        REFUSED(on_a, "C overlaps A");
        REFUSED(on_b, "C overlaps B");
    }
    const gemmcrowd_product halves = square_product(SIDE, low, low, part_of(whole, 0, AREA, AREA));
    cl_event done;
    CHECK(gemmcrowd_enqueue(queue, &halves, 0, NULL, &done) == GEMMCROWD_SUCCESS);
    expect_filled(queue, done, halves.c.buffer, AREA, SIDE);
}

/* The update of an LU factorisation: the lower right block less the product of the two beside it. */
static void disjoint_blocks_of_one_matrix_are_served(void) {
    enum { SIDE = 32, BLOCK = 16 };
    float values[SIDE][SIDE];
    const cl_mem matrix = filled(context, SIDE * SIDE, 1);
    gemmcrowd_product update = square_product(BLOCK, matrix, matrix, matrix);
    update.a.leading_dimension = update.b.leading_dimension = update.c.leading_dimension = SIDE;
    update.a.offset = BLOCK, update.b.offset = BLOCK * SIDE, update.c.offset = BLOCK * SIDE + BLOCK;
    update.alpha.real = -1, update.beta.real = 1;
    cl_event done;
    CHECK(gemmcrowd_enqueue(queue, &update, 0, NULL, &done) == GEMMCROWD_SUCCESS);
    download(queue, done, matrix, values, sizeof values);
    for (int column = 0; column < SIDE; column++) {
        for (int row = 0; row < SIDE; row++) CHECK(values[column][row] == (row < BLOCK || column < BLOCK ? 1 : 1 - BLOCK));
    }
    update.c.offset--;
    REFUSED(update, "C overlaps B");
}

static void listed_outputs_must_not_overlap(void) {
    const cl_mem input = filled(context, 4, 1);
    gemmcrowd_product product = square_product(2, input, input, filled(context, 16, 0));
    product.c.offsets = (size_t[]){8, 0, 3};
    FAILS(gemmcrowd_enqueue_batch(queue, &product, 3, 0, NULL, NULL), GEMMCROWD_INVALID_ARGUMENT, "matrices C overlap");
}

static void access_that_a_buffer_forbids_is_refused(void) {
    const cl_mem sound = filled(context, 4, 1);
    const cl_mem read_only = clCreateBuffer(context, CL_MEM_READ_ONLY, 4 * sizeof(float), NULL, NULL);
    const cl_mem write_only = clCreateBuffer(context, CL_MEM_WRITE_ONLY, 4 * sizeof(float), NULL, NULL);
    const gemmcrowd_product products[] = {
        square_product(2, sound, sound, read_only),
        square_product(2, sound, sound, part_of(read_only, 0, 0, 4)),
        square_product(2, sound, write_only, filled(context, 4, 0)),
    };
    REFUSED(products[0], "C is read-only");
    REFUSED(products[1], "C is read-only");
    REFUSED(products[2], "B is write-only");
}

static void host_memory_need_only_be_aligned_to_an_element(void) {
    enum { K = 4096, MOST = 32 * K };
    static const size_t sizes[][2] = {{32, 32}, {32, 1}}, shifts[] = {4, 1};
    float *inputs, *outputs;
    CHECK(posix_memalign((void **)&inputs, 128, (MOST + 4) * sizeof(float)) == 0);
    CHECK(posix_memalign((void **)&outputs, 128, (MOST + 4) * sizeof(float)) == 0);
    for (size_t i = 0; i < MOST + 4; i++) inputs[i] = 2;
    for (int i = 0; i < 4; i++) {
        const size_t m = sizes[i % 2][0], n = sizes[i % 2][1], shift = shifts[i / 2];
        memset(outputs, 0, MOST * sizeof(float));
        const cl_mem input = over(inputs + shift, MOST), output = over(outputs + shift, m * n);
        gemmcrowd_product product = square_product(m, input, input, output);
        product.n = n, product.k = product.b.leading_dimension = K;
        cl_event done;
        CHECK(gemmcrowd_enqueue(queue, &product, 0, NULL, &done) == GEMMCROWD_SUCCESS);
        expect_filled(queue, done, output, m * n, 4 * K);
        CHECK(clReleaseMemObject(input) == CL_SUCCESS && clReleaseMemObject(output) == CL_SUCCESS);
    }
    const gemmcrowd_product odd = square_product(2, over((char *)inputs + 2, 4), filled(context, 4, 1), filled(context, 4, 1));
    REFUSED(odd, "A is not aligned");
}

int main(void) {
    context = new_context();
    queue = new_queue(context, 0);
    overlap_is_refused_through_sub_buffers_and_host_memory();
    disjoint_blocks_of_one_matrix_are_served();
    listed_outputs_must_not_overlap();
    access_that_a_buffer_forbids_is_refused();
    host_memory_need_only_be_aligned_to_an_element();
    puts("right");
    return 0;
}
