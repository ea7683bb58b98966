/* Calls that must end in a status and a message, and calls that have nothing to do. */
#include "device.h"

/* Makes one change to a sound product. */
#define REFUSES(change, status, words)                                                                                 \
    do {                                                                                                               \
        gemmcrowd_product product = sound;                                                                             \
        change;                                                                                                        \
        FAILS(gemmcrowd_enqueue(queue, &product, 0, NULL, &event), status, words);                                     \
    } while (0)

int main(void) {
    const cl_context context = new_context();
    const cl_command_queue queue = new_queue(context, 0);
    float values[4] = {1, 2, 3, 4};
    const cl_mem input = upload(context, values, sizeof values), output = upload(context, values, sizeof values);
    const cl_mem foreign = upload(new_context(), values, sizeof values);
    const gemmcrowd_product sound = square_product(2, input, input, output);
    cl_event event = NULL;
    CHECK(strcmp(gemmcrowd_error_message(), "") == 0);

    REFUSES(product.precision = 0, GEMMCROWD_INVALID_ARGUMENT, "precision is 0");
    REFUSES(product.precision = GEMMCROWD_Q8_0_WEIGHTS, GEMMCROWD_INVALID_ARGUMENT, "lie along k");
    REFUSES(product.activation = 4, GEMMCROWD_INVALID_ARGUMENT, "activation is 4");
    REFUSES(product.bias = input, GEMMCROWD_INVALID_ARGUMENT, "no bias_axis");
    REFUSES(product.bias_axis = GEMMCROWD_BIAS_FOR_EACH_ROW, GEMMCROWD_INVALID_ARGUMENT, "the bias is NULL");
    REFUSES((product.bias = input, product.bias_axis = GEMMCROWD_BIAS_FOR_EACH_ROW, product.bias_offset = 3),
            GEMMCROWD_BUFFER_TOO_SHORT, "the bias needs 5 elements");
    REFUSES(product.layout = 101, GEMMCROWD_INVALID_ARGUMENT, "layout is 101");
    REFUSES(product.b.transpose = 7, GEMMCROWD_INVALID_ARGUMENT, "transpose of B is 7");
    REFUSES(product.c.transpose = GEMMCROWD_TRANSPOSED, GEMMCROWD_INVALID_ARGUMENT, "C cannot be transposed");
    REFUSES(product.beta.imaginary = 1, GEMMCROWD_INVALID_ARGUMENT, "beta has an imaginary part");
    REFUSES(product.m = -1, GEMMCROWD_INVALID_ARGUMENT, "is above 16777216");
    REFUSES(product.a.leading_dimension = 0, GEMMCROWD_INVALID_ARGUMENT, "leading dimension of A is 0");
    REFUSES(product.a.buffer = NULL, GEMMCROWD_INVALID_ARGUMENT, "buffer of A is NULL");
    REFUSES(product.b.buffer = foreign, GEMMCROWD_INVALID_ARGUMENT, "another context");
    REFUSES(product.c.offset = 1, GEMMCROWD_BUFFER_TOO_SHORT, "C needs 5 elements");

    FAILS(gemmcrowd_enqueue(NULL, &sound, 0, NULL, &event), GEMMCROWD_INVALID_ARGUMENT, "queue is NULL");
    FAILS(gemmcrowd_enqueue(queue, NULL, 0, NULL, &event), GEMMCROWD_INVALID_ARGUMENT, "product is NULL");
    FAILS(gemmcrowd_enqueue(queue, &sound, 1, NULL, &event), GEMMCROWD_INVALID_ARGUMENT, "wait list is NULL");
    FAILS(gemmcrowd_enqueue(queue, &sound, 1, &event, NULL), GEMMCROWD_INVALID_ARGUMENT, "event 0 of the wait list");
    FAILS(gemmcrowd_enqueue_batch(queue, &sound, -1, 0, NULL, &event), GEMMCROWD_INVALID_ARGUMENT, "is above 1048576");
    FAILS(gemmcrowd_enqueue_batch(queue, &sound, 2, 0, NULL, &event), GEMMCROWD_INVALID_ARGUMENT, "overlap");
    FAILS(gemmcrowd_use_crowd_table(NULL), GEMMCROWD_INVALID_ARGUMENT, "path is NULL");
    FAILS(gemmcrowd_use_crowd_table("no-such-table.json"), GEMMCROWD_UNREADABLE_TABLE, "no-such-table.json");
    CHECK(event == NULL);

    /* An empty batch still gives an event, and none of all this has changed C. */
    CHECK(gemmcrowd_enqueue_batch(queue, &sound, 0, 0, NULL, &event) == GEMMCROWD_SUCCESS);
    download(queue, event, output, values, sizeof values);
    CHECK(values[0] == 1 && values[1] == 2 && values[2] == 3 && values[3] == 4);

    /* With alpha 0, A and B are not looked at. */
    gemmcrowd_product scaling = square_product(2, NULL, NULL, output);
    scaling.alpha.real = 0;
    scaling.beta.real = 2;
    CHECK(gemmcrowd_enqueue(queue, &scaling, 0, NULL, &event) == GEMMCROWD_SUCCESS);
    download(queue, event, output, values, sizeof values);
    CHECK(values[0] == 2 && values[3] == 8);

    puts(gemmcrowd_version());
    return 0;
}
