// Libraries that avoid libc make system calls in inline assembly, and spell out rare instructions.
//@ levels: 0 2
#include <stdio.h>

static long write_directly(long descriptor, const char *text, long length) {
    long result;
    __asm__ volatile("syscall" : "=a"(result) : "0"(1L), "D"(descriptor), "S"(text), "d"(length) : "rcx", "r11", "memory");
    return result;
}

int main(void) {
    long written = write_directly(1, "direct\n", 7), refused = write_directly(99, "x", 1);
    unsigned low, high;
    __asm__ volatile(".byte 0x0f, 0x01, 0xd0" : "=a"(low), "=d"(high) : "c"(0));
    char local, *stack;
    __asm__ volatile("movq %%rsp, %0" : "=r"(stack) : "r"(&local));
    printf("%ld %ld %u %d\n", written, refused, low & 3, (unsigned long)(&local - stack) < 4096);
    return 0;
}
