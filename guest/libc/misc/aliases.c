// glibc's other names for functions. All of these take at most six integers or pointers, so one
// signature passes any of them on; an object of their own keeps the optimiser from seeing the mismatch.
// Object: aliases

#define ALIAS(alias, target)                                                                                 \
    long target(long, long, long, long, long, long);                                                         \
    long alias(long a, long b, long c, long d, long e, long f) { return target(a, b, c, d, e, f); }

// clang-format off
// Files are always large.
#define LARGE(name) ALIAS(name##64, name)
LARGE(aio_cancel) LARGE(aio_error) LARGE(aio_fsync) LARGE(aio_read) LARGE(aio_return) LARGE(aio_suspend)
LARGE(aio_write) LARGE(alphasort) LARGE(creat) LARGE(fallocate) LARGE(fcntl) LARGE(fgetpos) LARGE(fopen)
LARGE(freopen) LARGE(fseeko) LARGE(fsetpos) LARGE(fstat) LARGE(fstatat) LARGE(fstatfs) LARGE(fstatvfs)
LARGE(ftello) LARGE(ftruncate) LARGE(ftw) LARGE(getrlimit) LARGE(glob) LARGE(globfree) LARGE(lio_listio)
LARGE(lockf) LARGE(lseek) LARGE(lstat) LARGE(mkostemp) LARGE(mkostemps) LARGE(mkstemp) LARGE(mkstemps)
LARGE(mmap) LARGE(nftw) LARGE(open) LARGE(openat) LARGE(posix_fadvise) LARGE(posix_fallocate) LARGE(pread)
LARGE(preadv) LARGE(prlimit) LARGE(pwrite) LARGE(pwritev) LARGE(readdir) LARGE(scandir) LARGE(sendfile)
LARGE(setrlimit) LARGE(stat) LARGE(statfs) LARGE(statvfs) LARGE(tmpfile) LARGE(truncate) LARGE(versionsort)
LARGE(__fxstat) LARGE(__fxstatat) LARGE(__lxstat) LARGE(__xstat)

// Names that the headers' macros and inline functions expand to.
#define INTERNAL(name) ALIAS(__##name, name)
INTERNAL(bzero) INTERNAL(getpagesize) INTERNAL(mbrlen) INTERNAL(mbrtowc) INTERNAL(mempcpy) INTERNAL(rawmemchr)
INTERNAL(strcasecmp) INTERNAL(strdup) INTERNAL(strndup) INTERNAL(strtok_r) INTERNAL(sysconf)
INTERNAL(res_init)

#define C23(name) ALIAS(__isoc23_##name, name)
C23(vfscanf) C23(vfwscanf) C23(vscanf) C23(vsscanf) C23(vswscanf) C23(vwscanf)

// Numbers look the same in every locale.
#define WIDE_PARSER(name) ALIAS(name##_l, name) C23(name) ALIAS(__isoc23_##name##_l, name)
WIDE_PARSER(wcstol) WIDE_PARSER(wcstoll) WIDE_PARSER(wcstoul) WIDE_PARSER(wcstoull)

ALIAS(readdir64_r, readdir_r) ALIAS(preadv64v2, preadv2) ALIAS(pwritev64v2, pwritev2) ALIAS(__open_2, open)
ALIAS(__open64_2, open) ALIAS(__openat_2, openat) ALIAS(__openat64_2, openat)
ALIAS(__cxa_at_quick_exit, at_quick_exit) ALIAS(__xpg_sigpause, sigpause) ALIAS(sysv_signal, __sysv_signal)
ALIAS(ssignal, signal) ALIAS(gsignal, raise) ALIAS(timelocal, mktime) ALIAS(strptime_l, strptime)
ALIAS(dlvsym, dlsym) ALIAS(wcstoq, wcstoll) ALIAS(wcstouq, wcstoull) ALIAS(_tolower, tolower)
ALIAS(_toupper, toupper) ALIAS(__isoc23_wcstoimax, wcstoimax) ALIAS(__isoc23_wcstoumax, wcstoumax)
    // clang-format on
