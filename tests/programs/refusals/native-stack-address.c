// An address on the native stack would silently turn into one in guest memory.
//@ status: 125
//@ stderr: cannot confine function `main`
//@ stderr: native stack
//@ sandbox-only
int main(void) {
    int *slot;
    __asm__ volatile("leaq 8(%%rsp), %0" : "=r"(slot));
    return *slot;
}
