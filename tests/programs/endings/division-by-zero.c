//@ status: 136
//@ stderr: division
//@ levels: 0 2

static volatile int seven = 7, zero;

int main(void) { return seven / zero; }
