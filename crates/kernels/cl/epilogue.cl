// The epilogue: C = activation(alpha * accumulator + beta * C + bias), converted to C's type. Every store to C goes
// through `finished`, after any reduction. The bias and the activation are arguments, so they need no program of their
// own.

enum { NO_BIAS, BIAS_FOR_EACH_ROW, BIAS_FOR_EACH_COLUMN };
enum { NO_ACTIVATION, RELU, GELU, SILU };

// The kernels' arguments after C.
#define FUSION_PARAMETERS const __global stored *bias, const int offset_bias, const int bias_kind, const int activation
#define UPDATE_OF(alpha, beta) {alpha, beta, bias + offset_bias, bias_kind, activation}

// What becomes of the accumulators for one place in C. The bias is that of this place.
typedef struct {
    element alpha, beta;
    const __global stored *bias;
    int bias_kind, activation;
} update;

INLINE bool is_fused(const update by) { return !COMPLEX && (by.bias_kind | by.activation) != 0; }

// Unrolled code takes these where it knows them to be true. The compiler then leaves out the rest of `finished`.
INLINE update unfused(const update by) {
    const update result = {by.alpha, by.beta, by.bias, NO_BIAS, NO_ACTIVATION};
    return result;
}

INLINE update only_alpha(const update by) {
    update result = unfused(by);
    result.beta = (element)(0);
    return result;
}

// The update for a place further down and to the right.
INLINE update moved(update by, const int rows, const int columns) {
    by.bias += by.bias_kind == BIAS_FOR_EACH_ROW ? rows : columns;
    return by;
}

#if !COMPLEX
#ifndef reciprocal
#define reciprocal(x) ((real)1 / (x))
#define power_of_two(x) exp2(x)
#endif

// Unlike fmax, it keeps NaN.
INLINE vec relu(const vec x) { return x < (real)0 ? (vec)(0) : x; }

// The probability that a standard normal variable exceeds x, for x >= 0.
INLINE vec normal_tail(const vec x) {
#if DOUBLE
    return 0.5 * erfc(M_SQRT1_2 * x);
#elif NARROW
    // A minimax fit to its logarithm needs no division, and drivers' own erfc is several times slower. This one's error
    // is a fifth of that of rounding the GELU to half precision.
    const vec high = -4.86498365e-2f + x * (5.92291977e-3f + x * -3.28548357e-4f);
    return power_of_two(x * (-1.14976355f + x * (-0.463346057f + x * high)) - 1.0f);
#else
    // Likewise, with an error of 2.4e-8. Both fits fall all the way to x = 40.
    const vec high = -2.21173929e-4f + x * (-1.49778537e-4f + x * (3.14581675e-5f + x * -2.15602664e-6f));
    const vec middle = -5.25623454e-2f + x * (7.16727954e-3f + x * high);
    return power_of_two(x * (-1.15110698f + x * (-0.459189024f + x * middle)) - 1.0f);
#endif
}

INLINE vec activated(const vec x, const int activation) {
    if (activation == GELU) {
        // The tail is 0 from here on, and infinity must not be multiplied by it.
        const vec magnitude = fmin(fabs(x), (real)40);
        return relu(x) - magnitude * normal_tail(magnitude);
    }
    if (activation == SILU) return x * reciprocal((real)1 + power_of_two((real)-1.4426950408889634 * x));
    return activation == RELU ? relu(x) : x;
}
#endif

// `old` is what C held, and is ignored with beta 0. Without a bias, `bias` is 0.
INLINE vec finished(const update by, const vec acc, const vec old, const vec bias) {
    vec result = scaled(acc, by.alpha);
    if (!is_zero(by.beta)) result = multiply_add(old, by.beta, result);
#if !COMPLEX
    if (is_fused(by)) result = activated(result + bias, by.activation);
#endif
    return result;
}

// The loops for a part of a vector stay rolled, as unrolling doubles the build time. They shift the elements, because a
// run-time index would spill them to memory.
INLINE vec load_rows(const __global stored *from, const int rows) {
    vec_elements some = {(vec)(0)};
    ROLLED for (int i = min(rows, VECTOR) - 1; i >= 0; i--) {
        UNROLLED for (int next = VECTOR - 1; next > 0; next--) some.at[next] = some.at[next - 1];
        some.at[0] = load_element(from + i);
    }
    return some.whole;
}

INLINE void store_rows(__global stored *to, const int rows, const vec v) {
    vec_elements rest = {v};
    ROLLED for (int i = 0; i < min(rows, VECTOR); i++) {
        store_element(to + i, rest.at[0]);
        UNROLLED for (int next = 1; next < VECTOR; next++) rest.at[next - 1] = rest.at[next];
    }
}

INLINE vec bias_of(const update by, const int rows) {
#if !COMPLEX
    if (by.bias_kind == BIAS_FOR_EACH_COLUMN) return (vec)(load_element(by.bias));
    if (by.bias_kind == BIAS_FOR_EACH_ROW) return rows >= VECTOR ? load_vec(by.bias) : load_rows(by.bias, rows);
#endif
    return (vec)(0);
}

// How a whole vector of C is moved. A GPU needs it aligned, and a CPU does not.
enum { BY_ELEMENT, UNALIGNED, ALIGNED };

// Updates the first `rows` elements of a vector: at least one, or all. With beta 0, C is never read.
INLINE void update_rows(__global stored *c, const int rows, const int access, const vec acc, const update by) {
    const bool is_whole = VECTOR == 1 || (access != BY_ELEMENT && rows >= VECTOR);
    vec old = (vec)(0);
    if (!is_zero(by.beta)) old = !is_whole ? load_rows(c, rows) : access == UNALIGNED ? load_vec(c) : load_aligned(c);
    const vec result = finished(by, acc, old, bias_of(by, rows));
    if (!is_whole) {
        store_rows(c, rows, result);
    } else if (access == UNALIGNED) {
        store_vec(c, result);
    } else {
        store_aligned(c, result);
    }
}

INLINE void update_element(__global stored *c, const element acc, const update by) {
    const element old = is_zero(by.beta) ? (element)(0) : load_element(c);
    const element bias = is_fused(by) && by.bias_kind != NO_BIAS ? load_element(by.bias) : (element)(0);
    store_element(c, element_of(finished(by, as_first(acc), as_first(old), as_first(bias)), 0));
}

// The whole call when alpha or k is zero, where A and B must not be read.
__kernel void scale(const int m, const int n, const int batch, const __global int *list, const element beta,
                    __global stored *c, const int offset_c, const int ldc, const int stride_c, FUSION_PARAMETERS) {
    const size_t elements = (size_t)m * n, product = get_global_id(0) / elements, index = get_global_id(0) % elements;
    if (product >= batch) return;
    const update by = UPDATE_OF((element)(0), beta);
    c += start_of(product, offset_c, stride_c, list);
    update_element(c + index / m * ldc + index % m, (element)(0), moved(by, index % m, index / m));
}

