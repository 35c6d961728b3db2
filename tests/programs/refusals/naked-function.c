// A naked function would expect its arguments on the native stack.
//@ status: 125
//@ stderr: cannot confine function `bare`
//@ stderr: naked
//@ sandbox-only
__attribute__((naked)) int bare(void) { __asm__("ret"); }
int main(void) { return bare(); }
