// A fortified copy past the end of its destination ends the program.
//@ flags: -D_FORTIFY_SOURCE=2
//@ status: 134
//@ stderr: buffer overflow detected
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv) {
    char small[4];
    memcpy(small, "too long", 7 + argc);
    puts(small);
}
