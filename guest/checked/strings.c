// The vector routines read past the end of their input by design, so they cannot be checked access by
// access. These check what the standard says that each reads and writes. The rest of libc calls them too.
// Headers: glibc
#include <locale.h>
#include <string.h>
#include <strings.h>

#include "checked.h"

typeof(memmove) UNCHECKED(memmove);
typeof(memset) UNCHECKED(memset);
typeof(memcmp) UNCHECKED(memcmp);
typeof(memchr) UNCHECKED(memchr), UNCHECKED(memrchr);
typeof(memmem) UNCHECKED(memmem);
typeof(strnlen) UNCHECKED(strnlen);
typeof(strchrnul) UNCHECKED(strchrnul);
typeof(strncmp) UNCHECKED(strncmp), UNCHECKED(strncasecmp);
typeof(strstr) UNCHECKED(strstr);
typeof(strspn) UNCHECKED(strspn), UNCHECKED(strcspn);

// Keeps clang from turning one of these functions into another, or into itself.
#pragma clang attribute push(__attribute__((no_builtin)), apply_to = function)

INLINE size_t least(size_t left, size_t right) { return left < right ? left : right; }

INLINE _Noreturn void report_overrun(const void *text, size_t room) {
    __stockade_check_report((uint64_t)text, (uint64_t)text, room + 1, READ);
}

INLINE size_t length_of(const char *text, size_t limit) {
    size_t room = __stockade_check_room(text), length = UNCHECKED(strnlen)(text, least(room, limit));
    if (length == room && room < limit) report_overrun(text, room);
    return length;
}

// For a scan that stopped at `text[index]`.
INLINE size_t scanned(const char *text, size_t index, size_t room) {
    if (index >= room) report_overrun(text, room);
    return index;
}

// The pages of a freed block may be gone.
INLINE size_t room_to_scan(const char *text) {
    size_t room = __stockade_check_room(text);
    return scanned(text, 0, room), room;
}

INLINE int compare(typeof(strncmp) *routine, const char *left, const char *right, size_t limit) {
    size_t left_room = __stockade_check_room(left), right_room = __stockade_check_room(right);
    size_t room = least(left_room, right_room);
    const char *shorter = room == left_room ? left : right;
    int order = routine(left, right, least(room, limit));
    if (order == 0 && room < limit && UNCHECKED(strnlen)(shorter, room) == room)
        report_overrun(shorter, room);
    return order;
}

void *memmove(void *to, const void *from, size_t size) {
    check(from, size, READ);
    check(to, size, WRITE);
    return UNCHECKED(memmove)(to, from, size);
}

void *memset(void *to, int byte, size_t size) {
    check(to, size, WRITE);
    return UNCHECKED(memset)(to, byte, size);
}

int memcmp(const void *left, const void *right, size_t size) {
    check(left, size, READ);
    check(right, size, READ);
    return UNCHECKED(memcmp)(left, right, size);
}

void *memchr(const void *bytes, int byte, size_t size) {
    size_t room = __stockade_check_room(bytes);
    void *found = UNCHECKED(memchr)(bytes, byte, least(room, size));
    if (!found && room < size) report_overrun(bytes, room);
    return found;
}

void *rawmemchr(const void *bytes, int byte) { return memchr(bytes, byte, SIZE_MAX); }

void *memrchr(const void *bytes, int byte, size_t size) {
    check(bytes, size, READ);
    return UNCHECKED(memrchr)(bytes, byte, size);
}

void *memmem(const void *haystack, size_t size, const void *needle, size_t length) {
    check(haystack, size, READ);
    check(needle, length, READ);
    return UNCHECKED(memmem)(haystack, size, needle, length);
}

size_t strlen(const char *text) { return length_of(text, SIZE_MAX); }

size_t strnlen(const char *text, size_t limit) { return length_of(text, limit); }

char *strchrnul(const char *text, int byte) {
    size_t room = room_to_scan(text);
    return (char *)text + scanned(text, UNCHECKED(strchrnul)(text, byte) - text, room);
}

char *strchr(const char *text, int byte) {
    char *found = strchrnul(text, byte);
    return *found == (char)byte ? found : NULL;
}

char *strrchr(const char *text, int byte) { return UNCHECKED(memrchr)(text, byte, strlen(text) + 1); }

char *strstr(const char *text, const char *needle) {
    size_t room = room_to_scan(text), length = strlen(needle);
    char *found = UNCHECKED(strstr)(text, needle);
    scanned(text, found ? found - text + (length ? length - 1 : 0) : strlen(text), room);
    return found;
}

size_t strspn(const char *text, const char *set) {
    size_t room = room_to_scan(text);
    check(set, strlen(set) + 1, READ);
    return scanned(text, UNCHECKED(strspn)(text, set), room);
}

size_t strcspn(const char *text, const char *set) {
    size_t room = room_to_scan(text);
    check(set, strlen(set) + 1, READ);
    return scanned(text, UNCHECKED(strcspn)(text, set), room);
}

char *stpcpy(char *to, const char *from) {
    size_t length = strlen(from);
    check(to, length + 1, WRITE);
    return (char *)UNCHECKED(memmove)(to, from, length + 1) + length;
}

char *strcpy(char *to, const char *from) { return stpcpy(to, from), to; }

char *stpncpy(char *to, const char *from, size_t size) {
    size_t length = strnlen(from, size);
    check(to, size, WRITE);
    return UNCHECKED(memset)((char *)UNCHECKED(memmove)(to, from, length) + length, 0, size - length);
}

int strcmp(const char *left, const char *right) { return compare(UNCHECKED(strncmp), left, right, SIZE_MAX); }

int strncmp(const char *left, const char *right, size_t limit) {
    return compare(UNCHECKED(strncmp), left, right, limit);
}

int strcasecmp(const char *left, const char *right) {
    return compare(UNCHECKED(strncasecmp), left, right, SIZE_MAX);
}

int strncasecmp(const char *left, const char *right, size_t limit) {
    return compare(UNCHECKED(strncasecmp), left, right, limit);
}

#pragma clang attribute pop

#define ALIAS(name, other) typeof(name) other __attribute__((alias(#name)))
ALIAS(memmove, memcpy);
ALIAS(memcmp, bcmp);
ALIAS(memcmp, __memcmpeq);
ALIAS(memrchr, __memrchr);
ALIAS(strchrnul, __strchrnul);
ALIAS(stpcpy, __stpcpy);
ALIAS(stpncpy, __stpncpy);
