/* What every program that runs an export needs. Include it after a gemm.h, which brings in OpenCL's header. */
#include <stdio.h>

#define REQUIRE(condition) do { if (!(condition)) { printf("%s:%d: %s\n", __FILE__, __LINE__, #condition); exit(1); } } while (0)

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;

static void open_first_device(void) {
    cl_platform_id platform;
    REQUIRE(clGetPlatformIDs(1, &platform, NULL) == CL_SUCCESS);
    REQUIRE(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) == CL_SUCCESS);
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
}

static const char *source_in(const char *path) {
    enum { MOST_BYTES = 1 << 20 };
    char *source = calloc(MOST_BYTES, 1);
    FILE *file = fopen(path, "r");
    REQUIRE(source && file && fread(source, 1, MOST_BYTES - 1, file) > 0);
    fclose(file);
    return source;
}
