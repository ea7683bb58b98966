// Every GEMM entry point, in C++ and in C, against plain loops. Small whole numbers make each product exact.
#include "device.h"

#include <clblast.h>
#include <clblast_half.h>

#include <complex>
#include <cstring>
#include <vector>

using Number = std::complex<double>;
using clblast::Layout;
using clblast::Transpose;

constexpr size_t M = 5, N = 6, K = 7, BATCH = 3, STRIDE = 80, ELEMENTS = 4 + BATCH * STRIDE;
constexpr size_t LDA = 8, LDB = 9, LDC = 10, OFFSET_A = 1, OFFSET_B = 2, OFFSET_C = 3;

template <typename T> T element_of(Number value) { return T(value); }
template <> half element_of(Number value) { return FloatToHalf(value.real()); }
template <> float element_of(Number value) { return value.real(); }
template <> double element_of(Number value) { return value.real(); }

template <typename T> Number number_of(T element) { return Number(element); }
template <> Number number_of(half element) { return HalfToFloat(element); }

// One call's data. Its fields have the form that a listed batch takes, which can describe the other kinds too.
template <typename T> struct Case {
    Layout layout;
    Transpose transpose_a;
    std::vector<T> alphas, betas;
    std::vector<size_t> at_a, at_b, at_c;
    std::vector<T> host_a = random(), host_b = random(), host_c = random();
    cl_mem a = on_device(host_a), b = on_device(host_b), c = on_device(host_c);
    cl_event done = nullptr;

    Case(Layout layout, Transpose transpose_a, size_t batch) : layout(layout), transpose_a(transpose_a) {
        for (size_t product = 0; product < batch; product++) {
            alphas.push_back(element_of<T>({2, -1}));
            betas.push_back(element_of<T>({-3, 2}));
            at_a.push_back(OFFSET_A + product * STRIDE);
            at_b.push_back(OFFSET_B + product * (STRIDE - 1));
            at_c.push_back(OFFSET_C + product * (STRIDE - 2));
        }
    }

    static std::vector<T> random() {
        std::vector<T> values(ELEMENTS);
        for (T &value : values) value = element_of<T>(Number(rand() % 7 - 3, rand() % 7 - 3));
        return values;
    }

    static cl_mem on_device(std::vector<T> &values) { return upload(values.data(), ELEMENTS * sizeof(T)); }

    size_t index(size_t row, size_t column, size_t leading, Transpose transpose = Transpose::kNo) const {
        const bool by_columns = (layout == Layout::kColMajor) == (transpose == Transpose::kNo);
        return by_columns ? column * leading + row : row * leading + column;
    }

    void multiply_on_host(size_t product) {
        for (size_t row = 0; row < M; row++) {
            for (size_t column = 0; column < N; column++) {
                Number sum = 0;
                for (size_t depth = 0; depth < K; depth++) {
                    Number left = number_of(host_a[at_a[product] + index(row, depth, LDA, transpose_a)]);
                    if (transpose_a == Transpose::kConjugate) left = std::conj(left);
                    sum += left * number_of(host_b[at_b[product] + index(depth, column, LDB)]);
                }
                T &out = host_c[at_c[product] + index(row, column, LDC)];
                out = element_of<T>(number_of(alphas[product]) * sum + number_of(betas[product]) * number_of(out));
            }
        }
    }

    template <typename Status> void check(Status status) {
        CHECK(int(status) == 0);
        std::vector<T> got(ELEMENTS);
        download(done, c, got.data(), ELEMENTS * sizeof(T));
        for (size_t product = 0; product < alphas.size(); product++) multiply_on_host(product);
        for (size_t i = 0; i < ELEMENTS; i++) CHECK(number_of(got[i]) == number_of(host_c[i]));
    }
};

template <typename T> void check_cpp(Layout layout, Transpose a) {
    const Transpose b = Transpose::kNo;
    Case<T> one(layout, a, 1), many(layout, a, BATCH);
    const T alpha = one.alphas[0], beta = one.betas[0];
    size_t bytes = 0;
    clblast::GemmTempBufferSize<T>(layout, a, b, M, N, K, OFFSET_A, LDA, OFFSET_B, LDB, OFFSET_C, LDC, &queue, bytes);
    CHECK(bytes == sizeof(T));
    for (cl_mem temporary : {cl_mem(nullptr), upload(one.host_a.data(), bytes)}) {
        one.check(clblast::Gemm(layout, a, b, M, N, K, alpha, one.a, OFFSET_A, LDA, one.b, OFFSET_B, LDB, beta, one.c,
                                OFFSET_C, LDC, &queue, &one.done, temporary));
    }
    many.check(clblast::GemmStridedBatched(layout, a, b, M, N, K, alpha, many.a, OFFSET_A, LDA, STRIDE, many.b,
                                           OFFSET_B, LDB, STRIDE - 1, beta, many.c, OFFSET_C, LDC, STRIDE - 2, BATCH,
                                           &queue, &many.done));
    many.alphas[2] = element_of<T>({-1, 1});
    many.betas[0] = element_of<T>(0);
    std::swap(many.at_c[0], many.at_c[2]);
    many.check(clblast::GemmBatched(layout, a, b, M, N, K, many.alphas.data(), many.a, many.at_a.data(), LDA, many.b,
                                    many.at_b.data(), LDB, many.betas.data(), many.c, many.at_c.data(), LDC, BATCH,
                                    &queue, &many.done));
}

// `C` is the type that the C interface has for `T`.
template <typename T, typename C>
void check_c(auto gemm, auto temporary_size, auto gemm_with_temporary, auto strided, auto batched) {
    const auto layout = CLBlastLayoutColMajor;
    const auto no = CLBlastTransposeNo;
    Case<T> one(Layout::kColMajor, Transpose::kNo, 1), many(Layout::kColMajor, Transpose::kNo, BATCH);
    C alphas[BATCH], betas[BATCH];
    std::memcpy(alphas, many.alphas.data(), sizeof alphas);
    std::memcpy(betas, many.betas.data(), sizeof betas);
    size_t bytes = 0;
    temporary_size(layout, no, no, M, N, K, OFFSET_A, LDA, OFFSET_B, LDB, OFFSET_C, LDC, &queue, &bytes);
    CHECK(bytes == sizeof(T));

    one.check(gemm(layout, no, no, M, N, K, alphas[0], one.a, OFFSET_A, LDA, one.b, OFFSET_B, LDB, betas[0], one.c,
                   OFFSET_C, LDC, &queue, &one.done));
    one.check(gemm_with_temporary(layout, no, no, M, N, K, alphas[0], one.a, OFFSET_A, LDA, one.b, OFFSET_B, LDB,
                                  betas[0], one.c, OFFSET_C, LDC, &queue, &one.done, upload(alphas, bytes)));
    many.check(strided(layout, no, no, M, N, K, alphas[0], many.a, OFFSET_A, LDA, STRIDE, many.b, OFFSET_B, LDB,
                       STRIDE - 1, betas[0], many.c, OFFSET_C, LDC, STRIDE - 2, BATCH, &queue, &many.done));
    many.check(batched(layout, no, no, M, N, K, alphas, many.a, many.at_a.data(), LDA, many.b, many.at_b.data(), LDB,
                       betas, many.c, many.at_c.data(), LDC, BATCH, &queue, &many.done));
}

#define CHECK_PRECISION(letter, T, C)                                                                                  \
    check_cpp<T>(Layout::kColMajor, Transpose::kNo);                                                                   \
    check_c<T, C>(CLBlast##letter##gemm, CLBlast##letter##GemmTempBufferSize, CLBlast##letter##gemmWithTempBuffer,     \
                  CLBlast##letter##gemmStridedBatched, CLBlast##letter##gemmBatched)

int main() {
    open_device(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    CHECK_PRECISION(H, half, cl_half);
    CHECK_PRECISION(S, float, float);
    CHECK_PRECISION(D, double, double);
    CHECK_PRECISION(C, std::complex<float>, cl_float2);
    CHECK_PRECISION(Z, std::complex<double>, cl_double2);
    CHECK(clblast::ClearCache() == clblast::StatusCode::kSuccess);
    check_cpp<float>(Layout::kRowMajor, Transpose::kYes);
    check_cpp<std::complex<float>>(Layout::kColMajor, Transpose::kConjugate);
    puts("right");
}
