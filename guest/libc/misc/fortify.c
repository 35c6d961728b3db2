// What _FORTIFY_SOURCE calls: the usual functions, told how much room the destination has.
// Headers: glibc
#include <limits.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <syslog.h>
#include <unistd.h>
#include <wchar.h>

#include "../stdio/variadic.h"

_Noreturn void __chk_fail(void) {
    fputs("*** buffer overflow detected ***: terminated\n", stderr);
    abort();
}

static void require(size_t needed, size_t room) {
    if (needed > room) __chk_fail();
}

static size_t encoded_size(wchar_t letter) {
    int size = wctomb((char[MB_LEN_MAX]){0}, letter);
    return size < 0 ? 0 : size;
}

#define CHECKED(type, name, parameters, needed, ...)                                                         \
    type __##name##_chk parameters {                                                                         \
        require(needed, room);                                                                               \
        return name(__VA_ARGS__);                                                                            \
    }
#define COPY(type, name)                                                                                     \
    CHECKED(type *, name, (type * to, const type *from, size_t count, size_t room), count, to, from, count)
#define FILL(type, name, unit)                                                                               \
    CHECKED(type *, name, (type * to, unit value, size_t count, size_t room), count, to, value, count)
#define TEXT(type, name, needed)                                                                             \
    CHECKED(type *, name, (type * to, const type *from, size_t room), needed + 1, to, from)
#define APPEND(type, name, needed)                                                                           \
    CHECKED(type *, name, (type * to, const type *from, size_t count, size_t room), needed + 1, to, from,    \
            count)
#define LINE(type, name)                                                                                     \
    CHECKED(type *, name, (type * to, size_t room, int count, FILE *file), count < 0 ? 0 : count, to, count, \
            file)
#define ITEMS(name)                                                                                          \
    CHECKED(size_t, name, (void *to, size_t room, size_t size, size_t count, FILE *file), size *count, to,   \
            size, count, file)
#define ANSWER(type, name) CHECKED(type, name, (char *to, size_t count, size_t room), count, to, count)
#define ANSWER_ABOUT(type, name, subject)                                                                    \
    CHECKED(type, name, (subject about, char *to, size_t count, size_t room), count, about, to, count)
#define CONVERT(name, unit, source)                                                                          \
    CHECKED(size_t, name, (unit * to, source from, size_t count, size_t room), count, to, from, count)
#define RESUME(name, unit, source)                                                                           \
    CHECKED(size_t, name, (unit * to, source from, size_t count, mbstate_t *state, size_t room), count, to,  \
            from, count, state)
#define RESUME_PART(name, unit, source)                                                                      \
    CHECKED(size_t, name,                                                                                    \
            (unit * to, source from, size_t size, size_t count, mbstate_t *state, size_t room), count, to,   \
            from, size, count, state)

// clang-format off
COPY(void, memcpy) COPY(void, memmove) COPY(void, mempcpy) COPY(char, strncpy) COPY(char, stpncpy)
COPY(wchar_t, wmemcpy) COPY(wchar_t, wmemmove) COPY(wchar_t, wmempcpy) COPY(wchar_t, wcsncpy)
COPY(wchar_t, wcpncpy)
FILL(void, memset, int) FILL(wchar_t, wmemset, wchar_t)
TEXT(char, strcpy, strlen(from)) TEXT(char, stpcpy, strlen(from))
TEXT(char, strcat, strlen(to) + strlen(from))
TEXT(wchar_t, wcscpy, wcslen(from)) TEXT(wchar_t, wcpcpy, wcslen(from))
TEXT(wchar_t, wcscat, wcslen(to) + wcslen(from))
APPEND(char, strncat, strlen(to) + strnlen(from, count))
APPEND(wchar_t, wcsncat, wcslen(to) + wcsnlen(from, count))
LINE(char, fgets) LINE(char, fgets_unlocked) LINE(wchar_t, fgetws) LINE(wchar_t, fgetws_unlocked)
ITEMS(fread) ITEMS(fread_unlocked)
ANSWER(char *, getcwd) ANSWER(int, gethostname) ANSWER(int, getdomainname)
ANSWER(int, getlogin_r)
ANSWER_ABOUT(size_t, confstr, int) ANSWER_ABOUT(int, ttyname_r, int) ANSWER_ABOUT(int, ptsname_r, int)
ANSWER_ABOUT(ssize_t, readlink, const char *) ANSWER_ABOUT(ssize_t, read, int)
CONVERT(mbstowcs, wchar_t, const char *) CONVERT(wcstombs, char, const wchar_t *)
RESUME(mbsrtowcs, wchar_t, const char **) RESUME(wcsrtombs, char, const wchar_t **)
RESUME_PART(mbsnrtowcs, wchar_t, const char **) RESUME_PART(wcsnrtombs, char, const wchar_t **)

size_t strlcpy(char *to, const char *from, size_t count), strlcat(char *to, const char *from, size_t count);
CONVERT(strlcpy, char, const char *) CONVERT(strlcat, char, const char *)
    // clang-format on

    CHECKED(void, explicit_bzero, (void *to, size_t count, size_t room), count, to,
            count) CHECKED(int, getgroups, (int count, gid_t *to, size_t room), count * sizeof *to, count, to)
        CHECKED(int, poll, (struct pollfd * to, nfds_t count, int timeout, size_t room), count * sizeof *to,
                to, count, timeout) CHECKED(int, ppoll,
                                            (struct pollfd * to, nfds_t count, const struct timespec *timeout,
                                             const sigset_t *mask, size_t room),
                                            count * sizeof *to, to, count, timeout, mask)
            CHECKED(ssize_t, pread, (int file, void *to, size_t count, off_t offset, size_t room), count,
                    file, to, count, offset)
                CHECKED(ssize_t, pread64, (int file, void *to, size_t count, off_t offset, size_t room),
                        count, file, to, count,
                        offset) CHECKED(ssize_t, readlinkat,
                                        (int folder, const char *path, char *to, size_t count, size_t room),
                                        count, folder, path, to, count)
                    CHECKED(char *, realpath, (const char *path, char *to, size_t room), PATH_MAX, path, to)
                        CHECKED(ssize_t, recv, (int socket, void *to, size_t count, size_t room, int flags),
                                count, socket, to, count, flags)
                            CHECKED(ssize_t, recvfrom,
                                    (int socket, void *to, size_t count, size_t room, int flags,
                                     struct sockaddr *peer, socklen_t *size),
                                    count, socket, to, count, flags, peer, size)
                                CHECKED(size_t, wcrtomb,
                                        (char *to, wchar_t letter, mbstate_t *state, size_t room),
                                        encoded_size(letter), to, letter, state)
                                    CHECKED(int, wctomb, (char *to, wchar_t letter, size_t room), MB_CUR_MAX,
                                            to, letter)

                                        long __fdelt_chk(long descriptor) {
    require(descriptor, FD_SETSIZE - 1);
    return descriptor / NFDBITS;
}

long __fdelt_warn(long descriptor) { return __fdelt_chk(descriptor); }

static int print_within(char *to, size_t room, const char *format, va_list arguments) {
    int length = vsnprintf(to, room, format, arguments);
    require(length + 1, room);
    return length;
}

static int log_message(int priority, const char *format, va_list arguments) {
    vsyslog(priority, format, arguments);
    return 0;
}

// `level` asks for more checks of the format, which we do not make.
#define PRINTER(name, unit, call, ...)                                                                       \
    int __v##name##_chk(__VA_ARGS__, const unit *format, va_list arguments) { return call; }                 \
    VARIADIC(__##name##_chk, call, __VA_ARGS__, const unit *format)

PRINTER(printf, char, vprintf(format, arguments), int level)
PRINTER(fprintf, char, vfprintf(file, format, arguments), FILE *file, int level)
PRINTER(dprintf, char, vdprintf(file, format, arguments), int file, int level)
PRINTER(asprintf, char, vasprintf(to, format, arguments), char **to, int level)
PRINTER(sprintf, char, print_within(to, room, format, arguments), char *to, int level, size_t room)
PRINTER(snprintf, char, (require(count, room), vsnprintf(to, count, format, arguments)), char *to,
        size_t count, int level, size_t room)
PRINTER(wprintf, wchar_t, vwprintf(format, arguments), int level)
PRINTER(fwprintf, wchar_t, vfwprintf(file, format, arguments), FILE *file, int level)
PRINTER(swprintf, wchar_t, (require(count, room), vswprintf(to, count, format, arguments)), wchar_t *to,
        size_t count, int level, size_t room)
PRINTER(syslog, char, log_message(priority, format, arguments), int priority, int level)
