// Prints what a call returned, or the name of its error, so that a native run can supply the answers.
#pragma once

#include <errno.h>
#include <stdio.h>

#define SHOW(call) show(#call, (long)(call))
#define NAME(error)                                                                                          \
    case error: return #error

static inline const char *error_name(int error) {
    switch (error) {
        NAME(EACCES);
        NAME(EADDRINUSE);
        NAME(EAFNOSUPPORT);
        NAME(EAGAIN);
        NAME(EBADF);
        NAME(EBUSY);
        NAME(ECHILD);
        NAME(ECONNREFUSED);
        NAME(EDESTADDRREQ);
        NAME(EEXIST);
        NAME(EFAULT);
        NAME(EINTR);
        NAME(EINVAL);
        NAME(EISDIR);
        NAME(ELOOP);
        NAME(EMFILE);
        NAME(ENAMETOOLONG);
        NAME(ENOENT);
        NAME(ENOLCK);
        NAME(ENOPROTOOPT);
        NAME(ENOSPC);
        NAME(ENOSYS);
        NAME(ENOTDIR);
        NAME(ENOTEMPTY);
        NAME(ENOTSOCK);
        NAME(ENOTTY);
        NAME(EOPNOTSUPP);
        NAME(EPERM);
        NAME(EPIPE);
        NAME(EPROTONOSUPPORT);
        NAME(ERANGE);
        NAME(EROFS);
        NAME(ESPIPE);
        NAME(ESRCH);
        NAME(EXDEV);
    default: return "another error";
    }
}

static inline long show(const char *call, long result) {
    if (result == -1)
        printf("%s: %s\n", call, error_name(errno));
    else
        printf("%s = %ld\n", call, result);
    return result;
}
