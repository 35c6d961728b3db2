// One array so large that a stack pointer lowered by its size would wrap around to where it was.
//@ status: 139
//@ stderr: stack overflow
//@ levels: 0 2

static volatile unsigned long size = 1ul << 32;

int main(void) {
    volatile char array[size];
    array[0] = 0;
    return array[0];
}
