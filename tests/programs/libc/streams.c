// The stream macros of glibc's headers, buffering on a pipe, tree walks, and the order of the exit.
//@ options: --dir .
//@ flags: -D_FILE_OFFSET_BITS=64 -D_FORTIFY_SOURCE=2
//@ bitcode
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int visit(const char *path, const struct stat *status, int kind, struct FTW *place) {
    printf("%s: kind %d, level %d, name %s\n", path, kind, place->level, path + place->base);
    return kind == FTW_D && place->level == 1 ? FTW_SKIP_SUBTREE : 0;
}

static void late(void) { puts("handler added by a destructor"); }

static void with_status(int status, void *text) { printf("%s %d\n", (char *)text, status); }

static void count(void) {
    static int calls;
    if (++calls == 300) puts("300 handlers");
}

__attribute__((destructor)) static void destructor(void) {
    puts("destructor");
    atexit(late);
}

int main(int argc, char **argv) {
    puts("buffered, so second");
    if (write(1, "unbuffered, so first\n", 21) != 21) return 1;

    mkdir("tree", 0777);
    mkdir("tree/inner", 0777);
    FILE *file = fopen("tree/inner/file", "w+");
    for (int index = 0; index < 10000; index++) putc_unlocked(index % 100, file);
    rewind(file);
    long sum = 0;
    for (int c; (c = getc_unlocked(file)) != EOF;) sum += c;
    printf("%ld %d %d %ld\n", sum, feof_unlocked(file), ferror_unlocked(file), (long)ftello(file));
    fclose(file);
    printf("%d\n", nftw("tree/", visit, 4, FTW_DEPTH | FTW_PHYS));
    printf("%d\n", nftw("tree", visit, 4, FTW_ACTIONRETVAL | FTW_CHDIR));
    printf("%d\n", nftw("absent", visit, 4, 0));

    glob_t found;
    printf("%d", glob("{absent,tree{/*/f*,,/i*}}", GLOB_BRACE, NULL, &found));
    for (size_t index = 0; index < found.gl_pathc; index++) printf(" %s", found.gl_pathv[index]);
    printf(" %d\n", glob("{a,b}", GLOB_BRACE, NULL, &found));

    char small[8];
    memcpy(small, "fortified", argc + 3);
    snprintf(small + 4, argc + 2, "%d", 12345);
    puts(small);
    printf("%d ", dlopen("libabsent.so", RTLD_NOW) == NULL);
    printf("%d %d\n", dlerror() != NULL, dlsym(RTLD_DEFAULT, "absent") == NULL);

    on_exit(with_status, "status");
    for (int index = 0; index < 300; index++) atexit(count);
}
