/* A leading dimension that only the real CLBlast takes. A has one column, so its buffer is small all the same. */
#include "device.h"

int main(void) {
    open_device(0);
    float a[2] = {2, 3}, b[1] = {5}, c[2] = {0};
    const cl_mem result = upload(c, sizeof c);
    cl_event done;
    CHECK(CLBlastSgemm(CLBlastLayoutColMajor, CLBlastTransposeNo, CLBlastTransposeNo, 2, 1, 1, 1, upload(a, sizeof a), 0,
                       (1 << 24) + 1, upload(b, sizeof b), 0, 1, 0, result, 0, 2, &queue, &done) == CLBlastSuccess);
    download(done, result, c, sizeof c);
    CHECK(c[0] == 10 && c[1] == 15);
    puts("right");
    return 0;
}
