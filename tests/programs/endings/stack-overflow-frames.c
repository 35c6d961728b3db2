// Recursion with an object in each frame fills the guest stack.
//@ status: 139
//@ stderr: stack overflow
//@ levels: 0 2

static volatile int limit = -1;

static int descend(int depth, volatile char *above) {
    volatile char buffer[1000];
    buffer[depth % 1000] = *above;
    return depth == limit ? 0 : descend(depth + 1, buffer) + buffer[0];
}

int main(void) { return descend(0, ""); }
