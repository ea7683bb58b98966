// Threads, and queues that are out of order.
#include "device.h"

#include <unistd.h>

#include <atomic>
#include <future>
#include <thread>
#include <vector>

// The winner for this size copies A and B first, so products compete for scratch memory.
constexpr size_t SIZE = 160, BYTES = SIZE * SIZE * sizeof(float);

// While it is set, the next build says so, and waits to be let go.
static std::atomic<bool> holds_next_build;
static std::promise<void> build_has_begun, build_may_go_on;

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
                      void(CL_CALLBACK *notify)(cl_program, void *), void *data) {
    FIND_REAL(clBuildProgram);
    if (holds_next_build.exchange(false)) {
        build_has_begun.set_value();
        build_may_go_on.get_future().wait();
    }
    return real(program, count, devices, options, notify, data);
}

static cl_mem filled(cl_context context, float value) { return filled(context, SIZE * SIZE, value); }

static void expect_filled(cl_command_queue queue, cl_event done, cl_mem buffer, float expected) {
    expect_filled(queue, done, buffer, SIZE * SIZE, expected);
}

// Several products are in flight at once, and each has its own numbers.
static void multiply_many(cl_context context, cl_command_queue queue, int seed) {
    std::vector<cl_mem> results;
    std::vector<cl_event> events(8);
    for (size_t i = 0; i < events.size(); i++) {
        results.push_back(filled(context, 0));
        const auto product = square_product(SIZE, filled(context, seed), filled(context, i), results[i]);
        CHECK(gemmcrowd_enqueue(queue, &product, 0, nullptr, &events[i]) == GEMMCROWD_SUCCESS);
    }
    for (size_t i = 0; i < events.size(); i++) expect_filled(queue, events[i], results[i], SIZE * seed * i);
}

// The first call compiles, and must return although the caller's queue is held up.
static void a_product_starts_after_its_wait_list(cl_context context, cl_command_queue queue) {
    const cl_event gate = clCreateUserEvent(context, nullptr);
    const auto product = square_product(SIZE, filled(context, 0), filled(context, 2), filled(context, 0));
    cl_event written, done;
    const cl_mem later = filled(context, 3);
    CHECK(clEnqueueCopyBuffer(queue, later, product.a.buffer, 0, 0, BYTES, 1, &gate, &written) == CL_SUCCESS);
    CHECK(gemmcrowd_enqueue(queue, &product, 1, &written, &done) == GEMMCROWD_SUCCESS);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE) == CL_SUCCESS);
    expect_filled(queue, done, product.c.buffer, SIZE * 3 * 2);
}

static void only_the_wait_list_orders_products(cl_context context, cl_command_queue queue) {
    const cl_event gate = clCreateUserEvent(context, nullptr);
    const auto gated = square_product(SIZE, filled(context, 5), filled(context, 2), filled(context, 0));
    cl_event done;
    CHECK(gemmcrowd_enqueue(queue, &gated, 1, &gate, &done) == GEMMCROWD_SUCCESS);
    multiply_many(context, queue, 3);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE) == CL_SUCCESS);
    expect_filled(queue, done, gated.c.buffer, SIZE * 5 * 2);
}

static void a_build_holds_up_no_other_call(cl_context context, cl_command_queue queue) {
    holds_next_build = true;
    std::thread cold([=] {
        const auto tiny = square_product(2, filled(context, 1), filled(context, 1), filled(context, 0));
        CHECK(gemmcrowd_enqueue(queue, &tiny, 0, nullptr, nullptr) == GEMMCROWD_SUCCESS);
    });
    build_has_begun.get_future().wait();
    const cl_context another = new_context();
    multiply_many(context, queue, 1);
    multiply_many(context, new_queue(context, 0), 2);
    multiply_many(another, new_queue(another, 0), 3);
    build_may_go_on.set_value();
    cold.join();
}

static void threads_share_queues_while_another_releases(cl_context context, cl_command_queue unordered) {
    const cl_command_queue ordered = new_queue(context, 0);
    std::vector<std::thread> threads;
    for (int seed = 1; seed <= 6; seed++) {
        const cl_command_queue queues[] = {ordered, unordered, new_queue(context, 0)};
        threads.emplace_back(multiply_many, context, queues[seed % 3], seed);
    }
    threads.emplace_back(gemmcrowd_release, context);
    for (auto &thread : threads) thread.join();
}

static cl_uint references_to(cl_command_queue queue) {
    cl_uint count;
    CHECK(clGetCommandQueueInfo(queue, CL_QUEUE_REFERENCE_COUNT, sizeof count, &count, nullptr) == CL_SUCCESS);
    return count;
}

static void release_lets_go_of_its_own_contexts_queues(cl_context context) {
    const cl_command_queue queue = new_queue(context, 0);
    const auto nothing = square_product(0, nullptr, nullptr, nullptr);
    CHECK(gemmcrowd_enqueue(queue, &nothing, 0, nullptr, nullptr) == GEMMCROWD_SUCCESS);
    gemmcrowd_release(new_context());
    CHECK(references_to(queue) > 1);
    gemmcrowd_release(context);
    CHECK(references_to(queue) == 1);
}

int main() {
    // Most faults here are deadlocks.
    alarm(180);
    const cl_context context = new_context();
    const cl_command_queue unordered = new_queue(context, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    a_product_starts_after_its_wait_list(context, unordered);
    multiply_many(context, unordered, 7);
    only_the_wait_list_orders_products(context, unordered);
    a_build_holds_up_no_other_call(context, unordered);
    threads_share_queues_while_another_releases(context, unordered);
    release_lets_go_of_its_own_contexts_queues(context);
    puts("right");
}
