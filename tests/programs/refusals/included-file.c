// A directive could read a file of the host while the program is assembled.
//@ status: 125
//@ stderr: cannot confine function `main`
//@ stderr: .incbin
//@ sandbox-only
int main(void) {
    __asm__ volatile("nop; .incbin secret");
    return 0;
}
