// The complex routines under the names that they have in a program built with libc++. This declares that library's
// `std::complex` itself, so that it builds with any compiler.
#include <stddef.h>

namespace std {
inline namespace __1 {
template <typename T> struct complex {
    T real, imaginary;
};
} // namespace __1
} // namespace std

#include "device.h"

namespace clblast {
enum class StatusCode {};
enum class Layout { kColMajor = 102 };
enum class Transpose { kNo = 111 };

#define SHAPE Layout, Transpose, Transpose, size_t, size_t, size_t
#define MATRIX cl_mem, size_t, size_t
#define LISTED cl_mem, const size_t *, size_t
#define END cl_command_queue *, cl_event *
template <typename T> StatusCode Gemm(SHAPE, T, MATRIX, MATRIX, T, MATRIX, END, cl_mem);
template <typename T> StatusCode GemmStridedBatched(SHAPE, T, MATRIX, size_t, MATRIX, size_t, T, MATRIX, size_t, size_t, END);
template <typename T> StatusCode GemmBatched(SHAPE, const T *, LISTED, LISTED, const T *, LISTED, size_t, END);
template <typename T>
StatusCode GemmTempBufferSize(SHAPE, size_t, size_t, size_t, size_t, size_t, size_t, cl_command_queue *, size_t &);
} // namespace clblast

using namespace clblast;

#define ONE_ELEMENT Layout::kColMajor, Transpose::kNo, Transpose::kNo, 1, 1, 1

// Each routine adds i (1 + 2i)² to C.
template <typename T> void check() {
    T value = {1, 2}, sum = {0, 0}, alpha = {0, 1}, beta = {1, 0};
    const cl_mem a = upload(&value, sizeof value), c = upload(&sum, sizeof sum);
    size_t zero = 0, bytes = 0;
    cl_event done;
    GemmTempBufferSize<T>(ONE_ELEMENT, 0, 1, 0, 1, 0, 1, &queue, bytes);
    Gemm(ONE_ELEMENT, alpha, a, 0, 1, a, 0, 1, beta, c, 0, 1, &queue, nullptr, nullptr);
    GemmStridedBatched(ONE_ELEMENT, alpha, a, 0, 1, 1, a, 0, 1, 1, beta, c, 0, 1, 1, 1, &queue, nullptr);
    GemmBatched<T>(ONE_ELEMENT, &alpha, a, &zero, 1, a, &zero, 1, &beta, c, &zero, 1, 1, &queue, &done);
    download(done, c, &sum, sizeof sum);
    CHECK(bytes == sizeof(T) && sum.real == -12 && sum.imaginary == -9);
}

int main() {
    open_device(0);
    check<std::complex<float>>();
    check<std::complex<double>>();
    puts("right");
}
