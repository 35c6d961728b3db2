// longjmp() into a function that has returned is a trap, and no way to other code.
//@ sandbox-only
//@ status: 139
//@ stderr: no longer running
#include <setjmp.h>

static jmp_buf buffer;

__attribute__((noinline)) static int save(void) { return setjmp(buffer); }

int main(void) {
    if (!save()) longjmp(buffer, 1);
}
