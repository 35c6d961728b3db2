// Turns a table of bugs into a program. `PROGRAM NAME bug` runs one, and `PROGRAM NAME twin` its correction.
// With no arguments it lists the names.
//
// The table is compiled twice, with BUG as the constant 1 and as 0. A comment that starts with `:` says
// what the report must hold: the words of the finding on the line of the access, or `allocated` or `freed`.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct {
    const char *name;
    void (*run)(void);
    int is_bug;
} cases[256];
static int case_count;
// Keeps a result, and gives a number that the optimiser does not know.
static volatile long sink;
static volatile int one = 1;

#define JOIN(left, right) left##right
#define NUMBERED(name, number) JOIN(name, number)
#define OWN(name) NUMBERED(name, BUG)
#define APART __attribute__((noinline)) static
#define CASE(title)                                                                                          \
    static void OWN(title)(void);                                                                            \
    __attribute__((constructor)) static void OWN(add_##title)(void) {                                        \
        cases[case_count].name = #title;                                                                     \
        cases[case_count].run = OWN(title);                                                                  \
        cases[case_count++].is_bug = BUG;                                                                    \
    }                                                                                                        \
    static void OWN(title)(void)

int main(int count, char **arguments) {
    for (int index = 0; count == 3 && index < case_count; index++)
        if (!strcmp(cases[index].name, arguments[1]) && cases[index].is_bug == !strcmp(arguments[2], "bug"))
            return cases[index].run(), 0;
    for (int index = 0; index < case_count; index++)
        if (cases[index].is_bug) puts(cases[index].name);
    return count > 1;
}
