// The second file of ../linkage.c.

#include <stdio.h>

struct command {
    const char *name;
    int code;
};
__attribute__((used, section("commands"))) static const struct command seek_command = {"seek", 4};
int weak_number = 2;
int tentative;

const char *overridden(void) { return "strong"; }

static const char *private_name(void) { return "part's"; }

const char *part_private_name(void) { return private_name(); }

int renamed(void) __asm__("name.with$signs");

int renamed(void) { return 5; }

__attribute__((constructor(200))) static void early(void) {
    tentative = 6;
    puts("constructor 200");
}
