#include_next <stdio.h>

// What glibc gives a stream on a file or pipe. musl's size is a quarter of it.
#undef BUFSIZ
#define BUFSIZ 4096

// Programs may assign to the standard streams, so libc must read the variables too.
#undef stdin
#undef stdout
#undef stderr
#define stdin __stdin_variable
#define stdout __stdout_variable
#define stderr __stderr_variable
extern FILE *stdin __asm__("stdin"), *stdout __asm__("stdout"), *stderr __asm__("stderr");
