// The guest of the embedding benchmarks. guest.wat is the same for Wasmtime.
int tick(int x);

static _Alignas(4096) volatile char pages[3][4096];

int add(int a, int b) { return a + b; }

double add_reals(double a, double b) { return a + b; }

int call_out(int count) {
    int x = 0;
    while (count--) x = tick(x);
    return x;
}

int write_pages(int value) {
    int old = pages[0][0] + pages[1][0] + pages[2][0];
    pages[0][0] = pages[1][0] = pages[2][0] = value;
    return old;
}

// For the profiler's benchmark only.
unsigned long compute(unsigned long steps) {
    unsigned long state = 1;
    while (steps--) state = state * 6364136223846793005u + (state >> 29);
    return state;
}
