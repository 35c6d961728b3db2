//@ status: 132
//@ stderr: trap
//@ levels: 0 2

int main(void) { __builtin_trap(); }
