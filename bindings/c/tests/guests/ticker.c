int tick(int x);

int add(int a, int b) { return a + b; }

int tick_twice(int x) { return tick(tick(x)); }
