// The refusal names the function.
//@ status: 125
//@ stderr: move_the_sandbox
//@ sandbox-only

__attribute__((noinline)) void move_the_sandbox(void) { __asm__ volatile("wrgsbase %0" : : "r"(0L)); }

int main(void) { move_the_sandbox(); }
