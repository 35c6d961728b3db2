// The standard streams, buffered as glibc does it.
// Replaces: stdio/stdin.c stdio/stdout.c stdio/stderr.c stdio/__stdout_write.c stdio/__towrite.c
#include <errno.h>
#include <sys/ioctl.h>

#include "stdio_impl.h"

static unsigned char input_buffer[UNGET + BUFSIZ], output_buffer[BUFSIZ], error_buffer[UNGET];

// A prompt without a newline must show before the program waits for the answer.
static size_t read_after_prompt(FILE *file, unsigned char *bytes, size_t size) {
    if (__stdout_FILE.lbf != EOF && __stdout_FILE.wpos != __stdout_FILE.wbase) fflush(&__stdout_FILE);
    return __stdio_read(file, bytes, size);
}

#define COMMON .lbf = EOF, .seek = __stdio_seek, .close = __stdio_close, .lock = -1

hidden FILE __stdin_FILE = {
    .fd = 0,
    .flags = F_PERM | F_NOWR,
    .buf = input_buffer + UNGET,
    .buf_size = BUFSIZ,
    .read = read_after_prompt,
    COMMON,
};
hidden FILE __stdout_FILE = {
    .fd = 1,
    .flags = F_PERM | F_NORD,
    .buf = output_buffer,
    .buf_size = BUFSIZ,
    .write = __stdio_write,
    COMMON,
};
hidden FILE __stderr_FILE = {
    .fd = 2,
    .flags = F_PERM | F_NORD,
    .buf = error_buffer + UNGET,
    .write = __stdio_write,
    COMMON,
};

FILE *stdin = &__stdin_FILE, *stdout = &__stdout_FILE, *stderr = &__stderr_FILE;
FILE *volatile __stdin_used = &__stdin_FILE;
FILE *volatile __stdout_used = &__stdout_FILE;
FILE *volatile __stderr_used = &__stderr_FILE;

// Set in a library. It learns when a standard stream is first written after a flush.
void (*__stockade_on_output)(void);

// A debugger sets this, so that an editor shows each line as it is printed.
volatile char __stockade_flushes_lines;

// Readies a stream for writing. Standard output's buffering is decided before its first byte, so that
// a first line to a pipe waits like all the others.
int __towrite(FILE *file) {
    if (file->mode == 0) file->mode = -1;
    if (file->flags & F_NOWR) {
        file->flags |= F_ERR;
        errno = EBADF;
        return EOF;
    }
    if (file == &__stdout_FILE && !(file->flags & F_SVB)) {
        struct winsize window;
        if (__stockade_flushes_lines || __syscall(SYS_ioctl, file->fd, TIOCGWINSZ, &window) == 0)
            file->lbf = '\n';
        file->flags |= F_SVB;
    }
    if (__stockade_on_output && (file == &__stdout_FILE || file == &__stderr_FILE)) __stockade_on_output();
    file->rpos = file->rend = NULL;
    file->wpos = file->wbase = file->buf;
    file->wend = file->buf + file->buf_size;
    return 0;
}
