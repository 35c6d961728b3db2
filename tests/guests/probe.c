// A guest for the tests of grants. It runs one command for each line of input, and answers with one line:
// the result, "ok", or the name of the error.
#define _GNU_SOURCE
#include "../programs/linux/show.h"
#include <arpa/inet.h>
#include <dirent.h>
#include <fcntl.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <termios.h>
#include <unistd.h>

#define COMMAND(name, call)                                                                                  \
    if (!strcmp(command, name)) return (long)(call)

static char answer[4096];

static long number(long value) { return value < 0 ? -1 : sprintf(answer, "%ld", value); }

static long read_all(int file) {
    long count = file < 0 ? -1 : read(file, answer, sizeof answer - 1);
    return count < 0 ? -1 : close(file);
}

static long write_all(int file, const char *text) {
    return file < 0 || write(file, text, strlen(text)) < 0 ? -1 : close(file);
}

static long list(const char *path) {
    struct dirent **entries;
    int count = scandir(path, &entries, 0, alphasort);
    for (int i = 0; i < count; i++) strcat(strcat(answer, i ? " " : ""), entries[i]->d_name);
    return count;
}

static long write_through_mapping(const char *path) {
    void *page = mmap(0, 1, PROT_READ, MAP_SHARED, open(path, O_RDONLY), 0);
    return page == MAP_FAILED ? 0 : mprotect(page, 1, PROT_WRITE);
}

static long make_raw(void) {
    struct termios modes;
    if (tcgetattr(2, &modes)) return -1;
    cfmakeraw(&modes);
    return tcsetattr(2, TCSAFLUSH, &modes);
}

static struct addrinfo *resolve(const char *host, const char *port) {
    struct addrinfo *found;
    if (!getaddrinfo(host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found)) return found;
    strcpy(answer, "unknown");
    return 0;
}

// Tries each address of the host in turn, and answers with the socket.
static long reach(int kind, int (*call)(int, __CONST_SOCKADDR_ARG, socklen_t), char *host, char *port) {
    long result = 0;
    for (struct addrinfo *at = resolve(host, port); at && result <= 0; at = at->ai_next) {
        int own = socket(at->ai_family, kind, 0);
        result = call(own, at->ai_addr, at->ai_addrlen) ? -1 : number(own);
        if (result < 0) close(own);
    }
    return result;
}

static long send_to(int own, const char *host, const char *port) {
    struct addrinfo *to = resolve(host, port);
    return sendto(own, "hello", 5, 0, to->ai_addr, to->ai_addrlen);
}

static long port_of(int own) {
    struct sockaddr_in6 address;
    return getsockname(own, (void *)&address, &(socklen_t){sizeof address}) ? -1 : ntohs(address.sin6_port);
}

static long run(const char *command, char *a, char *b, char *c) {
    struct stat status;
    COMMAND("read", read_all(open(a, O_RDONLY)));
    COMMAND("write", write_all(open(a, O_WRONLY | O_CREAT | O_TRUNC, 0666), b));
    COMMAND("create", write_all(open(a, O_WRONLY | O_CREAT, strtol(b, 0, 8)), ""));
    COMMAND("list", list(a));
    COMMAND("stat", stat(a, &status));
    COMMAND("lstat", lstat(a, &status));
    COMMAND("writable", access(a, W_OK));
    COMMAND("readlink", readlink(a, answer, sizeof answer - 1));
    COMMAND("realpath", realpath(a, answer) ? 0 : -1);
    COMMAND("cwd", getcwd(answer, sizeof answer) ? 0 : -1);
    COMMAND("chdir", chdir(a));
    COMMAND("mkdir", mkdir(a, 0777));
    COMMAND("mknod", mknod(a, S_IFCHR | 0666, makedev(1, 3)));
    COMMAND("remove", remove(a));
    COMMAND("rename", rename(a, b));
    COMMAND("whiteout", renameat2(AT_FDCWD, a, AT_FDCWD, b, RENAME_WHITEOUT));
    COMMAND("link", linkat(AT_FDCWD, a, AT_FDCWD, b, AT_SYMLINK_FOLLOW));
    COMMAND("symlink", symlink(a, b));
    COMMAND("truncate", truncate(a, 0));
    COMMAND("chmod", chmod(a, strtol(b, 0, 8)));
    COMMAND("chown", chown(a, getuid() + 1, -1));
    COMMAND("touch", utimensat(AT_FDCWD, a, 0, 0));
    COMMAND("umask", umask(strtol(a, 0, 8)));
    COMMAND("map", write_through_mapping(a));
    COMMAND("print", sendfile(2, open(a, O_RDONLY), 0, 100));

    COMMAND("open", number(open(a, *b == 'w' ? O_RDWR : O_RDONLY)));
    COMMAND("close", close(atoi(a)));
    COMMAND("pipe", pipe((int[2]){0}));
    COMMAND("get", read(atoi(a), answer, *b ? atoi(b) : 100));
    COMMAND("put", write(atoi(a), b, strlen(b)));
    COMMAND("readat", read_all(openat(atoi(a), b, O_RDONLY)));
    COMMAND("fchmod", fchmod(atoi(a), 0600));
    COMMAND("futimens", futimens(atoi(a), 0));
    COMMAND("lock", fcntl(atoi(a), F_SETLK, &(struct flock){.l_type = *b == 'r' ? F_RDLCK : F_WRLCK}));
    COMMAND("flock", flock(atoi(a), LOCK_EX | LOCK_NB));
    COMMAND("nonblock", fcntl(atoi(a), F_SETFL, O_NONBLOCK));
    COMMAND("raw", make_raw());
    COMMAND("type", ioctl(2, TIOCSTI, "x"));

    COMMAND("connect", reach(SOCK_STREAM, connect, a, b));
    COMMAND("bind", reach(SOCK_STREAM, bind, a, b));
    COMMAND("connect-udp", reach(SOCK_DGRAM, connect, a, b));
    COMMAND("bind-udp", reach(SOCK_DGRAM, bind, a, b));
    COMMAND("listen", listen(atoi(a), 1));
    COMMAND("accept", number(accept(atoi(a), 0, 0)));
    COMMAND("sendto", send_to(atoi(a), b, c));
    COMMAND("port", number(port_of(atoi(a))));

    COMMAND("getenv", sprintf(answer, "%s", getenv(a) ? getenv(a) : "unset"));
    if (!strcmp(command, "exit")) exit(atoi(a));
    abort();
}

int main(void) {
    char line[4096];
    while (fgets(line, sizeof line, stdin)) {
        char *words[4], *rest = line;
        for (int i = 0; i < 4; i++) words[i] = rest ? strsep(&rest, " \n") : "";
        memset(answer, 0, sizeof answer);
        long result = run(words[0], words[1], words[2], words[3]);
        dprintf(1, "%s\n", result < 0 ? error_name(errno) : *answer ? answer : "ok");
    }
}
