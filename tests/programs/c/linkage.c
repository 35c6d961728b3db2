// Weak symbols, aliases, common symbols, section arrays and constructors, across two files.
//@ link: parts/linkage.c
//@ flags: -fcommon
//@ levels: 0 2
//@ bitcode

#include <stdio.h>
#include <stdlib.h>

__attribute__((weak)) const char *overridden(void) { return "weak"; }

__attribute__((weak)) const char *kept(void) { return "weak"; }

__attribute__((weak)) int weak_number = 1;
extern int absent_number __attribute__((weak));
void absent_function(void) __attribute__((weak));
const char *other_name(void) __attribute__((alias("kept")));
int numbers[2] = {3, 4};
extern int same_numbers[2] __attribute__((alias("numbers")));
int renamed(void) __asm__("name.with$signs");
int tentative;

static const char *private_name(void) { return "main's"; }

const char *part_private_name(void);

struct command {
    const char *name;
    int code;
};
__attribute__((used, section("commands"))) static const struct command open_command = {"open", 1};
__attribute__((used, section("commands"))) static const struct command close_command = {"close", 2};
extern const struct command __start_commands[], __stop_commands[];

static void before_all(void) { puts("preinit"); }

__attribute__((used, section(".preinit_array"))) static void (*const preinit)(void) = before_all;

__attribute__((constructor(300))) static void late(void) { puts("constructor 300"); }

__attribute__((constructor)) static void last(void) { puts("constructor"); }

__attribute__((destructor)) static void finish(void) { puts("destructor"); }

static void on_exit_call(void) { puts("atexit"); }

// The program's own definition wins over the C library's.
int rand(void) { return 4; }

int main(void) {
    atexit(on_exit_call);
    printf("%s %s %s %d\n", overridden(), kept(), other_name(), weak_number);
    if (absent_function) absent_function();
    printf("%d %d\n", &absent_number == NULL, absent_function == NULL);
    *(volatile int *)&same_numbers[1] = 40;
    printf("%d %d %d %d\n", *(volatile int *)&numbers[1], renamed(), tentative, rand());
    printf("%s %s\n", private_name(), part_private_name());
    int codes = 0;
    for (const struct command *command = __start_commands; command < __stop_commands; command++)
        codes += command->code;
    printf("%td commands, %d\n", __stop_commands - __start_commands, codes);
}
