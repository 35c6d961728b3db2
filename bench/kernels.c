// Loops that vectorise: a matrix product, a stencil and a byte blend.

#include <stdio.h>
#include <stdlib.h>

enum { N = 384, PIXELS = 1 << 16 };

__attribute__((noinline)) static void multiply(float *restrict c, const float *a, const float *b, int n) {
    for (int i = 0; i < n; i++)
        for (int k = 0; k < n; k++)
            for (int j = 0; j < n; j++) c[i * n + j] += a[i * n + k] * b[k * n + j];
}

__attribute__((noinline)) static void smooth(float *restrict to, const float *from, int n) {
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < n - 1; j++)
            to[i * n + j] =
                (from[i * n + j - 1] + from[i * n + j + 1] + from[(i - 1) * n + j] + from[(i + 1) * n + j]) *
                0.25f;
}

__attribute__((noinline)) static void blend(unsigned char *restrict to, const unsigned char *from, int n,
                                            int alpha) {
    for (int i = 0; i < n; i++) to[i] = (to[i] * (256 - alpha) + from[i] * alpha) >> 8;
}

int main(int argc, char **argv) {
    (void)argv;
    int n = N * argc, pixels = PIXELS * argc;
    float *a = calloc(n * n, 4), *b = calloc(n * n, 4), *c = calloc(n * n, 4);
    unsigned char *x = calloc(pixels, 1), *y = malloc(pixels);
    for (int i = 0; i < n * n; i++) a[i] = 1 + i % 7, b[i] = i % 5;
    for (int i = 0; i < pixels; i++) y[i] = i * 37;
    for (int round = 0; round < 60; round++) multiply(c, a, b, n);
    for (int round = 0; round < 4000; round++) smooth(b, a, n), smooth(a, b, n);
    for (int round = 0; round < 40000; round++) blend(x, y, pixels, 1 + round % 200);
    printf("%.0f %.2f %d\n", c[n + 1], a[n * n / 2 + n / 2], x[1001]);
    return 0;
}
