//@ status: 139
//@ stderr: memory

int main(void) { return *(volatile int *)0xfffffffffffffffe; }
