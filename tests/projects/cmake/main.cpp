#include <stdio.h>

double side_of_square(double area);

int main() {
    try {
        printf("%g\n", side_of_square(49));
        side_of_square(-1);
    } catch (const char *problem) {
        puts(problem);
    }
}
