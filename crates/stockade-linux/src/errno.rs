//! The errors that system calls return.

pub use rustix::io::Errno;

/// What a system call returns.
pub type Result<T = u64> = std::result::Result<T, Errno>;

/// The C name of an error that a guest commonly meets.
pub fn name(errno: Errno) -> Option<&'static str> {
    macro_rules! names {
        ($($name:ident)*) => {
            match errno.raw_os_error() {
                $(libc::$name => Some(stringify!($name)),)*
                _ => None,
            }
        };
    }
    names! {
        EPERM ENOENT ESRCH EINTR EIO ENXIO EBADF ECHILD EAGAIN ENOMEM EACCES EFAULT EBUSY EEXIST EXDEV ENODEV
        ENOTDIR EISDIR EINVAL EMFILE ENOTTY EFBIG ENOSPC ESPIPE EROFS EPIPE ERANGE ENAMETOOLONG ENOLCK ENOSYS
        ENOTEMPTY ELOOP ENOTSOCK EDESTADDRREQ ENOPROTOOPT EPROTONOSUPPORT EOPNOTSUPP EAFNOSUPPORT EADDRINUSE
        EADDRNOTAVAIL ENETUNREACH ECONNRESET EISCONN ENOTCONN ETIMEDOUT ECONNREFUSED EINPROGRESS
    }
}

/// The error number that stands for an error of the standard library.
pub fn of_io_error(error: std::io::Error) -> Errno {
    Errno::from_io_error(&error).unwrap_or(match error.kind() {
        std::io::ErrorKind::BrokenPipe => Errno::PIPE,
        std::io::ErrorKind::WouldBlock => Errno::AGAIN,
        _ => Errno::IO,
    })
}
