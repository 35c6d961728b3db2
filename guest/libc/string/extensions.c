// glibc's small additions to strings, numbers and paths.
// Headers: glibc
// Replaces: misc/basename.c
// cuserid could overrun the buffer that glibc's headers prescribe, so programs cannot link it.
// Replaces: legacy/cuserid.c
#include <errno.h>
#include <limits.h>
#include <locale.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <wchar.h>

// <string.h> declares this one, which never changes the path; <libgen.h> picks the next.
char *basename(const char *path) {
    const char *slash = strrchr(path, '/');
    return (char *)(slash ? slash + 1 : path);
}

char *__xpg_basename(char *path) {
    if (!path || !*path) return ".";
    for (char *last = path + strlen(path) - 1; last > path && *last == '/'; last--) *last = 0;
    return *basename(path) ? basename(path) : path;
}

char *canonicalize_file_name(const char *path) { return realpath(path, NULL); }

void *reallocarray(void *block, size_t count, size_t size) {
    size_t total;
    return __builtin_mul_overflow(count, size, &total) ? errno = ENOMEM, NULL : realloc(block, total);
}

int rpmatch(const char *answer) { return (*answer | 32) == 'y' ? 1 : (*answer | 32) == 'n' ? 0 : -1; }

wchar_t *wcschrnul(const wchar_t *text, wchar_t sought) { return wcschr(text, sought) ?: wcschr(text, 0); }

wchar_t *wmempcpy(wchar_t *to, const wchar_t *from, size_t count) { return wmemcpy(to, from, count) + count; }

void *memfrob(void *bytes, size_t size) {
    while (size--) ((char *)bytes)[size] ^= 42;
    return bytes;
}

int strfromd(char *buffer, size_t size, const char *format, double value) {
    return snprintf(buffer, size, format, value);
}

int strfromf(char *buffer, size_t size, const char *format, float value) {
    return snprintf(buffer, size, format, value);
}

int strfroml(char *buffer, size_t size, const char *format, long double value) {
    int length = strlen(format);
    char with_size[length + 2];
    snprintf(with_size, sizeof with_size, "%.*sL%s", length - 1, format, format + length - 1);
    return snprintf(buffer, size, with_size, value);
}

float wcstof_l(const wchar_t *text, wchar_t **end, locale_t locale) { return wcstof(text, end); }

double wcstod_l(const wchar_t *text, wchar_t **end, locale_t locale) { return wcstod(text, end); }

long double wcstold_l(const wchar_t *text, wchar_t **end, locale_t locale) { return wcstold(text, end); }

cpu_set_t *__sched_cpualloc(size_t count) { return malloc(CPU_ALLOC_SIZE(count)); }

void __sched_cpufree(cpu_set_t *set) { free(set); }

unsigned gnu_dev_major(dev_t device) { return (device >> 8 & 0xfff) | (device >> 32 & 0xfffff000); }

unsigned gnu_dev_minor(dev_t device) { return (device & 0xff) | (device >> 12 & 0xffffff00); }

dev_t gnu_dev_makedev(unsigned major, unsigned minor) {
    return (major & 0xfffff000ul) << 32 | (major & 0xfff) << 8 | (minor & 0xffffff00ul) << 12 |
           (minor & 0xff);
}
