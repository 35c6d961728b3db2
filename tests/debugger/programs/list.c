// The tests find lines by the words in square brackets.
#include <stdio.h>
#include <stdlib.h>

struct node {
    int value;
    struct node *next;
};

enum colour { RED, GREEN = 5, BLUE };

int total;
static const char *title = "sums";
_Thread_local int depth = 3;

static int square(int n) {
    int result = n * n; // [square]
    return result; // [return]
}

static int factorial(int n) {
    if (n <= 1) return 1; // [base]
    int rest = factorial(n - 1); // [recurse]
    return n * rest; // [multiply]
}

static int compare(const void *left, const void *right) {
    return *(const int *)left - *(const int *)right; // [compare]
}

int main(int count, char **arguments) {
    struct node second = {20, NULL}, first = {10, &second}, *n = &first; // [entry]
    int a[6] = {5, 4, 3, 2, 1, 6};
    enum colour shade = GREEN;
    double ratio = 0.5;
    // [comment]
    for (int i = 0; i < 6; i++) {
        total += square(a[i]); // [loop]
    }
    printf("%s %d\n", title, total); // [print]
    int product = factorial(4); // [factorial]
    qsort(a, 6, sizeof *a, compare); // [sort]
    printf("%d %d %d %.2f %d\n", n->next->value, product, shade, ratio, depth); // [last]
    fprintf(stderr, "%s\n", count > 1 ? arguments[1] : "");
    return count - 1;
}
