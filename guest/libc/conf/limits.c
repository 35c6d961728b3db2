// The names of sysconf that glibc answers and musl does not, or not alike.
// Headers: glibc
// Wraps: sysconf
#include <cpuid.h>
#include <gnu/libc-version.h>
#include <unistd.h>

enum { CODE_CACHE = 2, SMALLEST_THREAD_STACK = 16384 };

long __musl_sysconf(int name);

// Each cache has three names: size, ways and line size. Level 1 has two caches, and code comes first.
static long describe_cache(int name) {
    unsigned cache = (name - _SC_LEVEL1_ICACHE_SIZE) / 3, level = cache ? cache : 1, kind, shape, sets, maker,
             unused;
    __cpuid(0, unused, maker, unused, unused);
    for (unsigned index = 0; index < 8; index++) {
        __cpuid_count(maker == signature_AMD_ebx ? 0x8000001d : 4, index, kind, shape, sets, unused);
        if (!(kind & 31)) break;
        if ((kind >> 5 & 7) != level || ((kind & 31) == CODE_CACHE) != (cache == 0)) continue;
        long line = (shape & 0xfff) + 1, partitions = (shape >> 12 & 0x3ff) + 1, ways = (shape >> 22) + 1;
        return (long[]){ways * partitions * line * (sets + 1), ways,
                        line}[(name - _SC_LEVEL1_ICACHE_SIZE) % 3];
    }
    return 0;
}

long sysconf(int name) {
    if (name >= _SC_LEVEL1_ICACHE_SIZE && name <= _SC_LEVEL4_CACHE_LINESIZE) return describe_cache(name);
    switch (name) {
    case _SC_THREAD_STACK_MIN: return SMALLEST_THREAD_STACK;
    case _SC_GETPW_R_SIZE_MAX:
    case _SC_GETGR_R_SIZE_MAX: return 1024;
    case _SC_LINE_MAX: return 2048;
    default: return __musl_sysconf(name);
    }
}

const char *gnu_get_libc_version(void) { return "2.36"; }

const char *gnu_get_libc_release(void) { return "stable"; }
