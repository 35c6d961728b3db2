// setjmp/longjmp across recursion, nested handlers, libc callbacks and variable-length arrays.
//@ levels: 0 2
//@ bitcode

#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
static jmp_buf *top;
static int depth_seen;

__attribute__((noinline)) static void dive(int n, int code) {
    volatile char pad[n + 8];
    pad[n] = (char)n;
    depth_seen++;
    if (n == 0 && code >= 0) longjmp(*top, code);
    if (n > 0) dive(n - 1, code);
    depth_seen -= pad[n];
}

static int guarded(int level) {
    jmp_buf here, *outer = top;
    volatile int stage = 1;
    top = &here;
    if (setjmp(here)) {
        printf("level %d cleans up at stage %d\n", level, stage);
        top = outer;
        longjmp(*top, 7);
    }
    stage = 10 + level;
    if (level < 3)
        guarded(level + 1);
    else
        dive(40, 5);
    return -1;
}

static int bail(const void *a, const void *b) {
    (void)a;
    (void)b;
    longjmp(*top, 9);
}

__attribute__((noinline)) static long protect(long k) {
    jmp_buf b;
    top = &b;
    if (!setjmp(b)) dive(3, 1);
    return k * 3 + 1;
}

int main(void) {
    static jmp_buf root;
    top = &root;
    switch (setjmp(root)) {
    case 0: guarded(0); break;
    case 7:
        printf("root caught 7 after %d frames\n", depth_seen);
        dive(2, 0);
        break;
    case 1:
        puts("zero arrives as one");
        {
            int v[3] = {3, 1, 2};
            qsort(v, 3, sizeof *v, bail);
        }
        break;
    case 9: puts("left qsort from its comparator"); break;
    default: puts("wrong code");
    }
    volatile int laps = 0;
    if (setjmp(root) < 100000) {
        laps++;
        dive(1, laps);
    }
    printf("same buffer reused %d times\n", laps);
    long a = protect(1), b = protect(a), c = protect(b), d = protect(c), e = protect(d), f = protect(e);
    printf("caller values survive: %ld %ld %ld %ld %ld %ld\n", a, b, c, d, e, f);
    return 0;
}
