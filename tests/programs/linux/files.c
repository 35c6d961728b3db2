// Files, folders and links behave as they do natively, at every depth and through every kind of path.
//@ options: --dir .
//@ bitcode
#define _GNU_SOURCE
#include "show.h"
#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

static long size_of(const char *path) {
    struct stat status;
    return stat(path, &status) ? -1 : status.st_size;
}

static long mode_of(const char *path) {
    struct stat status;
    return lstat(path, &status) ? -1 : (long)status.st_mode;
}

static int opens(int folder, const char *path, int flags) {
    int file = openat(folder, path, flags, 0666);
    return file < 0 ? -1 : close(file);
}

static void list(const char *path) {
    struct dirent **entries;
    int count = scandir(path, &entries, 0, alphasort);
    for (int i = 0; i < count; i++) printf("%s:%d ", entries[i]->d_name, entries[i]->d_type);
    puts("");
}

static void contents(void) {
    char text[32] = "";
    off_t from = 1;
    int file = open("a/b/file", O_RDWR | O_CREAT | O_EXCL, 0666), copy = creat("copy", 0600);
    SHOW(write(file, "hello world", 11));
    SHOW(pwrite(file, "W", 1, 6));
    SHOW(pread(file, text, 31, 0));
    puts(text);
    SHOW(lseek(file, -5, SEEK_END));
    SHOW(lseek(file, -1, SEEK_SET));
    SHOW(copy_file_range(file, 0, copy, 0, 100, 0));
    SHOW(sendfile(copy, file, &from, 3) * 10 + from);
    SHOW(fcntl(copy, F_SETFL, O_APPEND) + lseek(copy, 0, SEEK_SET) + write(copy, "!", 1));
    SHOW(size_of("copy"));
    SHOW(truncate("copy", 2) + size_of("copy"));
    SHOW(posix_fallocate(copy, 0, 4096) + size_of("copy"));
    SHOW(fsync(file));

    struct statx status;
    SHOW(futimens(file, (struct timespec[]){{1, 0}, {1234, 0}}));
    SHOW(statx(AT_FDCWD, "a/b/file", 0, STATX_BASIC_STATS, &status) + status.stx_mtime.tv_sec);
    SHOW(statx(file, "", AT_EMPTY_PATH, STATX_BASIC_STATS, &status) + status.stx_size);
    SHOW(fchmod(file, 0640) + (mode_of("a/b/file") == (S_IFREG | 0640)));
    SHOW(chown("a/b/file", getuid(), getgid()));
    SHOW(access("a/b/file", R_OK | W_OK));
    SHOW(access("a/b/file", X_OK));
}

static void links(const char *home) {
    char text[4200] = "";
    SHOW(symlink("a/b", "down") + symlink("../../copy", "a/b/up") + symlink("loop", "loop"));
    SHOW(symlink(strcat(strcpy(text, home), "/a/b/file"), "absolute") + symlink("a/made", "dangling"));
    SHOW(size_of("down/file"));
    SHOW(size_of("down/up"));
    SHOW(size_of("down/../b/./file"));
    SHOW(size_of("absolute"));
    SHOW(size_of("loop"));
    SHOW(size_of("dangling"));
    SHOW(size_of("copy/"));
    SHOW(size_of("copy/../copy"));
    SHOW(size_of("missing/../copy"));
    SHOW(size_of(""));
    SHOW(S_ISLNK(mode_of("down")) * 10 + S_ISDIR(mode_of("down/")));
    SHOW(opens(AT_FDCWD, "absolute", O_NOFOLLOW));
    SHOW(opens(AT_FDCWD, "dangling", O_CREAT | O_EXCL));
    SHOW(opens(AT_FDCWD, "dangling", O_CREAT) + size_of("a/made"));
    SHOW(opens(AT_FDCWD, ".", O_WRONLY));
    SHOW(opens(AT_FDCWD, "copy", O_DIRECTORY));
    SHOW(readlink("down/up", text, 5));
    SHOW(readlink("copy", text, 5));
    SHOW(readlink("missing", text, 5));
    puts(realpath("down/../b/up", 0) + strlen(home));
    SHOW(link("down/file", "hard") + size_of("hard"));
    SHOW(link("dangling", "twin") + S_ISLNK(mode_of("twin")));
    SHOW(rmdir("down/"));
    SHOW(unlink("twin") + size_of("a/made"));
    memset(text, 'x', sizeof text - 1);
    SHOW(size_of(text));
}

static void folders(const char *home) {
    SHOW(mkdir("a", 0777));
    SHOW(mkdir(".", 0777));
    SHOW(mkdir("x/y", 0777));
    SHOW(mkdir("down/new/", 0777));
    SHOW(rmdir("down/new/."));
    SHOW(rmdir("a/b/new//"));
    SHOW(rmdir("a"));
    SHOW(unlink("a"));
    SHOW(mkfifo("a/fifo", 0600));
    list("a");
    SHOW(renameat2(AT_FDCWD, "hard", AT_FDCWD, "copy", RENAME_NOREPLACE));

    // An open folder, and the current one, stay themselves when they move.
    int folder = open("a/b", O_RDONLY | O_DIRECTORY);
    SHOW(chdir("down") + rename("../../a", "../../moved"));
    puts(getcwd(0, 0) + strlen(home));
    SHOW(opens(folder, "file", O_RDONLY) + opens(folder, "../made", O_RDONLY) +
         opens(folder, "up", O_RDONLY));
    SHOW(fchdir(open("..", O_PATH)) + size_of("b/file"));
    SHOW(chdir("made"));
    SHOW(chdir(home));

    struct statvfs space;
    SHOW(statvfs(".", &space) + (space.f_blocks > 0));
    umask(0);
    SHOW(opens(AT_FDCWD, "open", O_CREAT) + (mode_of("open") & 0777) == 0666);
    SHOW(mkdir("wide", 0777) + (mode_of("wide") & 0777) == 0777);
    SHOW(umask(077) + mkdir("narrow", 0777) + (mode_of("narrow") & 0777) == 0700);
    list(".");
}

int main(void) {
    const char *home = getcwd(0, 0);
    SHOW(mkdir("a", 0777) + mkdir("a/b", 0777));
    contents();
    links(home);
    folders(home);
}
