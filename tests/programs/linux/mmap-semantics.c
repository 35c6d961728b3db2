// Shared and private file mappings, write-back, partial unmapping, fixed remapping, protection changes and
// mremap.
//@ levels: 0 2
//@ bitcode
//@ options: --dir .

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#define MUST(x)                                                                                              \
    do {                                                                                                     \
        if (!(x)) {                                                                                          \
            printf("failed at line %d\n", __LINE__);                                                         \
            exit(1);                                                                                         \
        }                                                                                                    \
    } while (0)

enum { RW = PROT_READ | PROT_WRITE, ANON = MAP_PRIVATE | MAP_ANONYMOUS };

static char *map(void *at, size_t n, int prot, int flags, int fd, off_t off) {
    char *p = mmap(at, n, prot, flags, fd, off);
    MUST(p != MAP_FAILED && (uintptr_t)p % 4096 == 0);
    return p;
}

int main(void) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char got[8] = {0};
    int fd = open("mmap-semantics.tmp", O_RDWR | O_CREAT | O_TRUNC, 0600);
    MUST(fd >= 0 && ftruncate(fd, (off_t)(2 * page + 10)) == 0);
    char *all = map(NULL, 3 * page, RW, MAP_SHARED, fd, 0),
         *second = map(NULL, page, PROT_READ, MAP_SHARED, fd, (off_t)page);
    memcpy(all + page, "shared", 6);
    MUST(msync(all, 2 * page, MS_SYNC) == 0 && pread(fd, got, 6, (off_t)page) == 6);
    printf("file sees %s, other view sees %.6s, tail %d\n", got, second, all[2 * page + 100]);
    MUST(pwrite(fd, "direct", 6, 0) == 6);
    char *copy = map(NULL, page, RW, MAP_PRIVATE, fd, 0);
    copy[0] = 'D';
    printf("private %.6s shared %.6s\n", copy, all);
    MUST(close(fd) == 0);
    memcpy(all + 2 * page, "closed", 6);
    MUST(munmap(all, 3 * page) == 0 && (fd = open("mmap-semantics.tmp", O_RDONLY)) >= 0);
    MUST(pread(fd, got, 6, (off_t)(2 * page)) == 6 && unlink("mmap-semantics.tmp") == 0);
    printf("written after close: %s\n", got);
    printf("writable map of a read-only file refused %d\n",
           mmap(NULL, page, RW, MAP_SHARED, fd, 0) == MAP_FAILED && errno == EACCES);
    printf("empty map refused %d\n", mmap(NULL, 0, RW, ANON, -1, 0) == MAP_FAILED && errno == EINVAL);
    char *arena = map(NULL, 64 * page, PROT_NONE, ANON | MAP_NORESERVE, -1, 0);
    MUST(mprotect(arena, 4 * page, RW) == 0);
    memset(arena, 7, 4 * page);
    MUST(map(arena + page, page, RW, ANON | MAP_FIXED, -1, 0) == arena + page &&
         madvise(arena + 2 * page, page, MADV_DONTNEED) == 0);
    printf("pages %d %d %d %d\n", arena[0], arena[page], arena[2 * page], arena[3 * page]);
    MUST(mprotect(arena, page, PROT_READ) == 0);
    printf("read into a read-only page faults %d\n", pread(fd, arena, 4, 0) == -1 && errno == EFAULT);
    MUST(munmap(arena + page, 2 * page) == 0);
    printf("hole is unmapped %d\n", mprotect(arena + page, page, RW) == -1 && errno == ENOMEM);
    char *grown = mremap(arena + 3 * page, page, 500 * page, MREMAP_MAYMOVE);
    MUST(grown != MAP_FAILED);
    printf("neighbour %d grown %d %d\n", arena[page - 1], grown[page - 1], grown[499 * page]);
    return 0;
}
