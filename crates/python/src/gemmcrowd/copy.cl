// Copies between two views of one shape, an element for each work-item.
//
//   ELEMENT   an integer type as wide as an element

typedef struct {
    long size, from_stride, to_stride;
} axis;

__kernel void copy(const long count, const int axis_count, __global const axis *axes,
                   __global const ELEMENT *from, long from_index, __global ELEMENT *to, long to_index) {
    long rest = get_global_id(0);
    if (rest >= count) return;
    for (int i = axis_count - 1; i >= 0; i--) {
        const long position = rest % axes[i].size;
        rest /= axes[i].size;
        from_index += position * axes[i].from_stride;
        to_index += position * axes[i].to_stride;
    }
    to[to_index] = from[from_index];
}
