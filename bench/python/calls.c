// Does so little that the crossing is all there is to time.
#include <stddef.h>
#include <string.h>
#include <tvm/ffi/c_api.h>

struct point {
    double x, y;
};

int add(int a, int b) { return a + b; }
size_t length(const char *text) { return strlen(text); }
const char *name(void) { return "a string of 24 letters.."; }
struct point scale(struct point p, double by) { return (struct point){p.x * by, p.y * by}; }
int twice(int (*function)(int), int x) { return function(function(x)); }
int ends(const unsigned char *bytes, size_t size) { return bytes[0] + bytes[size - 1]; }
void mark(unsigned char *bytes, size_t size) { bytes[0] = bytes[size - 1] = 1; }

int __tvm_ffi_add(void *self, const TVMFFIAny *arguments, int32_t count, TVMFFIAny *result) {
    (void)self;
    if (count != 2 || arguments[0].type_index != kTVMFFIInt || arguments[1].type_index != kTVMFFIInt) return -1;
    *result = (TVMFFIAny){.type_index = kTVMFFIInt, .v_int64 = arguments[0].v_int64 + arguments[1].v_int64};
    return 0;
}
