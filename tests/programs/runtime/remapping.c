// Mappings that grow and move again and again, and a mapped file that is cut short.
//@ options: --dir .
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGE = 4096, BOTH = PROT_READ | PROT_WRITE, ANONYMOUS = MAP_PRIVATE | MAP_ANONYMOUS };

static sigjmp_buf recovery;
static void escape(int signal) { siglongjmp(recovery, 1); }

int main(void) {
    unsigned char *block = mmap(NULL, PAGE, BOTH, ANONYMOUS, -1, 0);
    int wrong = 0;
    for (int pages = 1; pages < 200; pages++) {
        wrong += block[pages * PAGE - 1] != 0;
        block[pages * PAGE - 1] = pages;
        // A neighbour makes every other growth a move.
        if (pages % 2) mmap(block + pages * PAGE, PAGE, PROT_NONE, ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
        block = mremap(block, pages * PAGE, (pages + 1) * PAGE, MREMAP_MAYMOVE);
        for (int page = 1; page <= pages; page++) wrong += block[page * PAGE - 1] != page;
    }
    printf("%d wrong bytes\n", wrong);
    printf("shrinks in place %d\n", mremap(block, 200 * PAGE, 4 * PAGE, 0) == block);
    printf("the rest is gone %d\n", msync(block + 4 * PAGE, PAGE, MS_ASYNC) == -1 && errno == ENOMEM);
    printf("no room %d\n", mremap(block, PAGE, 2 * PAGE, 0) == MAP_FAILED && errno == ENOMEM);
    printf("taken %d\n", mmap(block, PAGE, BOTH, ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == MAP_FAILED && errno == EEXIST);
    mremap(block, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, block + 2 * PAGE);
    printf("moved over another %d\n", block[3 * PAGE - 1]);

    int file = open("data", O_RDWR | O_CREAT, 0600);
    if (pwrite(file, "far", 4, 50 * PAGE) != 4) return 1;
    char *view = mmap(NULL, PAGE, BOTH, MAP_SHARED, file, 0);
    strcpy(view, "near");
    view = mremap(view, PAGE, 51 * PAGE, MREMAP_MAYMOVE);
    printf("%s and %s\n", view, view + 50 * PAGE);

    if (ftruncate(file, PAGE)) return 1;
    printf("as a path %d\n", open(view + 50 * PAGE, O_RDONLY) == -1 && errno == EFAULT);
    signal(SIGBUS, escape);
    if (!sigsetjmp(recovery, 1)) putchar(*(volatile char *)(view + 50 * PAGE));
    else puts("bus error");
}
