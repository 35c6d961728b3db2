struct point {
    double x, y;
};

int add(int a, int b) { return a + b; }

struct point scale(struct point p, double by) { return (struct point){p.x * by, p.y * by}; }

int twice(int (*function)(int), int x) { return function(function(x)); }

int parse(const char *text) { return *text - '0'; }
