//! The table of system calls. Numbers and structures are those of Linux on x86-64.
//!
//! A call that is neither here nor in [`crate::process`] fails with `ENOSYS`, as on a kernel without it.

use libc::{AT_FDCWD, AT_SYMLINK_NOFOLLOW};
use syscalls::Sysno;

use crate::descriptors::{control, locks, transfer, unnamed};
use crate::errno::{Errno, Result};
use crate::files::{self, attributes, defaults, entries, open, status};
use crate::guest::Buffer;
use crate::host::{Stat, Statx};
use crate::net::{messages, options, sockets};
use crate::process::{self, Task};
use crate::system::{self, for_own_process, group_id, user_id};
use crate::{clocks, epoll, poll, trace};

/// How a trace shows an argument. The types below say how a call receives it.
#[derive(Clone, Copy)]
pub enum Argument {
    Int,
    Flags,
    Mode,
    Size,
    Offset,
    Pointer,
    Path,
}

type Int = i32;
type Flags = u32;
type Mode = u32;
type Size = u64;
type Offset = i64;
type Pointer = u64;
type Path = u64;

/// Serves one call, and returns its result or a negated error number.
///
/// The kernel wipes the processor's predictions of returns, so each frame between the guest and a call of
/// the host's costs a misprediction. Hence the small, frequent calls are inlined all the way to here.
#[inline(always)]
pub fn system_call(task: &mut Task, number: u64, arguments: [u64; 6]) -> i64 {
    let trace = task.linux().policy.trace.as_ref().map(|sink| (sink, trace::begin(task, number, arguments)));
    let result = call(task, number, arguments);
    if stockade_vm::Meter::is_on() {
        crate::metering::count_transfer(number, result.unwrap_or_default());
    }
    if let Some((sink, line)) = trace {
        sink(&trace::finish(line, number, result));
    }
    result.map_or_else(|error| -i64::from(error.raw_os_error()), |value| value as i64)
}

/// Defines [`call`] and [`arguments_of`]. The calls after `elsewhere` are listed only for traces.
macro_rules! table {
    (
        $task:ident;
        $($name:ident($($argument:ident: $kind:ident),*) => $body:expr,)*
        ; elsewhere $($($other:ident)|+ ($($other_kind:ident),*))*
    ) => {
        #[allow(clippy::unnecessary_cast)]
        #[inline(always)]
        fn call($task: &mut Task, number: u64, arguments: [u64; 6]) -> Result {
            match Sysno::new(number as usize) {
                $(Some(Sysno::$name) => {
                    let [$($argument,)* ..] = arguments;
                    $(let $argument = $argument as $kind;)*
                    $body
                })*
                _ => process::dispatch($task, number, arguments).unwrap_or(Err(Errno::NOSYS)),
            }
        }

        pub fn arguments_of(call: Sysno) -> &'static [Argument] {
            match call {
                $(Sysno::$name => &[$(Argument::$kind),*],)*
                $($(Sysno::$other)|+ => &[$(Argument::$other_kind),*],)*
                _ => &[],
            }
        }
    };
}

table! {
    task;

    // Reading and writing.
    read(fd: Int, pointer: Pointer, length: Size) => transfer::read(task, fd, &[Buffer { pointer, length }], None),
    write(fd: Int, pointer: Pointer, length: Size) => transfer::write(task, fd, &[Buffer { pointer, length }], None),
    pread64(fd: Int, pointer: Pointer, length: Size, at: Offset) =>
        transfer::read(task, fd, &[Buffer { pointer, length }], transfer::at(at)?),
    pwrite64(fd: Int, pointer: Pointer, length: Size, at: Offset) =>
        transfer::write(task, fd, &[Buffer { pointer, length }], transfer::at(at)?),
    readv(fd: Int, list: Pointer, count: Size) => transfer::read(task, fd, &task.get_buffers(list, count)?, None),
    writev(fd: Int, list: Pointer, count: Size) => transfer::write(task, fd, &task.get_buffers(list, count)?, None),
    preadv(fd: Int, list: Pointer, count: Size, at: Offset) =>
        transfer::read(task, fd, &task.get_buffers(list, count)?, transfer::at(at)?),
    pwritev(fd: Int, list: Pointer, count: Size, at: Offset) =>
        transfer::write(task, fd, &task.get_buffers(list, count)?, transfer::at(at)?),
    preadv2(fd: Int, list: Pointer, count: Size, at: Offset, _high: Offset, flags: Flags) =>
        transfer::read(task, fd, &task.get_buffers(list, count)?, transfer::optional_offset(at, flags)?),
    pwritev2(fd: Int, list: Pointer, count: Size, at: Offset, _high: Offset, flags: Flags) =>
        transfer::write(task, fd, &task.get_buffers(list, count)?, transfer::optional_offset(at, flags)?),
    lseek(fd: Int, offset: Offset, whence: Int) => transfer::lseek(task, fd, offset, whence),
    sendfile(to: Int, from: Int, at: Pointer, size: Size) => transfer::sendfile(task, to, from, at, size),
    copy_file_range(from: Int, from_at: Pointer, to: Int, to_at: Pointer, size: Size, flags: Flags) =>
        transfer::copy_file_range(task, (from, from_at), (to, to_at), size, flags),
    ftruncate(fd: Int, size: Offset) => transfer::truncate(task, &*task.linux().descriptors.get(fd)?, size),
    fallocate(fd: Int, mode: Flags, at: Offset, size: Offset) => transfer::fallocate(task, fd, mode, at, size),
    fsync(fd: Int) => transfer::fsync(task, fd, false),
    fdatasync(fd: Int) => transfer::fsync(task, fd, true),
    sync_file_range(fd: Int) => transfer::fsync(task, fd, true),
    fadvise64(fd: Int) => task.linux().descriptors.with_slot(fd, |_| 0),
    readahead(fd: Int) => task.linux().descriptors.with_slot(fd, |_| 0),

    // Descriptors.
    close(fd: Int) => control::close(task, fd),
    close_range(first: Flags, last: Flags, flags: Flags) => control::close_range(task, first, last, flags),
    dup(fd: Int) => control::dup(task, fd, 0, false),
    dup2(old: Int, new: Int) => control::dup2(task, old, new),
    dup3(old: Int, new: Int, flags: Flags) => control::dup3(task, old, new, flags),
    fcntl(fd: Int, command: Int, argument: Pointer) => control::fcntl(task, fd, command, argument),
    ioctl(fd: Int, request: Flags, argument: Pointer) => control::ioctl(task, fd, request, argument),
    flock(fd: Int, operation: Int) => locks::flock(task, fd, operation),
    pipe(result: Pointer) => unnamed::pipe(task, result, 0),
    pipe2(result: Pointer, flags: Flags) => unnamed::pipe(task, result, flags),
    eventfd(count: Flags) => unnamed::eventfd(task, count, 0),
    eventfd2(count: Flags, flags: Flags) => unnamed::eventfd(task, count, flags),
    memfd_create(_name: Path, flags: Flags) => unnamed::memfd_create(task, flags),
    timerfd_create(clock: Int, flags: Flags) => unnamed::timerfd_create(task, clock, flags),
    timerfd_settime(fd: Int, flags: Flags, new: Pointer, old: Pointer) =>
        unnamed::timerfd_settime(task, fd, flags, new, old),
    timerfd_gettime(fd: Int, result: Pointer) => unnamed::timerfd_gettime(task, fd, result),

    // Opening files, and asking about them.
    open(path: Path, flags: Flags, mode: Mode) => open::openat(task, AT_FDCWD, path, flags, mode),
    openat(at: Int, path: Path, flags: Flags, mode: Mode) => open::openat(task, at, path, flags, mode),
    creat(path: Path, mode: Mode) =>
        open::openat(task, AT_FDCWD, path, (libc::O_CREAT | libc::O_WRONLY | libc::O_TRUNC) as u32, mode),
    fstat(fd: Int, result: Pointer) => status::fstat(task, fd, result),
    stat(path: Path, result: Pointer) => status::stat_at::<Stat>(task, AT_FDCWD, path, 0, result),
    lstat(path: Path, result: Pointer) => status::stat_at::<Stat>(task, AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, result),
    newfstatat(at: Int, path: Path, result: Pointer, flags: Int) => status::stat_at::<Stat>(task, at, path, flags, result),
    statx(at: Int, path: Path, flags: Int, _mask: Flags, result: Pointer) =>
        status::stat_at::<Statx>(task, at, path, flags, result),
    statfs(path: Path, result: Pointer) => status::statfs(task, &*open::named(task, AT_FDCWD, path, 0)?, result),
    fstatfs(fd: Int, result: Pointer) => status::statfs(task, &*task.linux().descriptors.get(fd)?, result),
    access(path: Path, mode: Mode) => status::access(task, AT_FDCWD, path, mode, 0),
    faccessat(at: Int, path: Path, mode: Mode) => status::access(task, at, path, mode, 0),
    faccessat2(at: Int, path: Path, mode: Mode, flags: Int) => status::access(task, at, path, mode, flags),
    readlink(path: Path, result: Pointer, size: Int) => status::readlink(task, AT_FDCWD, path, result, size),
    readlinkat(at: Int, path: Path, result: Pointer, size: Int) => status::readlink(task, at, path, result, size),
    getdents64(fd: Int, result: Pointer, size: Flags) => files::getdents(task, fd, result, size),
    getcwd(result: Pointer, size: Size) => defaults::getcwd(task, result, size),
    chdir(path: Path) => defaults::chdir(task, path),
    fchdir(fd: Int) => defaults::fchdir(task, fd),
    umask(mask: Mode) => defaults::umask(task, mask),

    // Changing names.
    mkdir(path: Path, mode: Mode) => entries::mkdir(task, AT_FDCWD, path, mode),
    mkdirat(at: Int, path: Path, mode: Mode) => entries::mkdir(task, at, path, mode),
    mknod(path: Path, mode: Mode) => entries::mknod(task, AT_FDCWD, path, mode),
    mknodat(at: Int, path: Path, mode: Mode) => entries::mknod(task, at, path, mode),
    symlink(target: Path, path: Path) => entries::symlink(task, target, AT_FDCWD, path),
    symlinkat(target: Path, at: Int, path: Path) => entries::symlink(task, target, at, path),
    link(old: Path, new: Path) => entries::link(task, (AT_FDCWD, old), (AT_FDCWD, new), 0),
    linkat(old_at: Int, old: Path, new_at: Int, new: Path, flags: Int) =>
        entries::link(task, (old_at, old), (new_at, new), flags),
    unlink(path: Path) => entries::unlink(task, AT_FDCWD, path, 0),
    rmdir(path: Path) => entries::unlink(task, AT_FDCWD, path, libc::AT_REMOVEDIR as u32),
    unlinkat(at: Int, path: Path, flags: Flags) => entries::unlink(task, at, path, flags),
    rename(old: Path, new: Path) => entries::rename(task, (AT_FDCWD, old), (AT_FDCWD, new), 0),
    renameat(old_at: Int, old: Path, new_at: Int, new: Path) => entries::rename(task, (old_at, old), (new_at, new), 0),
    renameat2(old_at: Int, old: Path, new_at: Int, new: Path, flags: Flags) =>
        entries::rename(task, (old_at, old), (new_at, new), flags),

    // Changing attributes.
    chmod(path: Path, mode: Mode) => attributes::chmod(task, &*open::named(task, AT_FDCWD, path, 0)?, mode),
    fchmod(fd: Int, mode: Mode) => attributes::chmod(task, &*task.linux().descriptors.get(fd)?, mode),
    fchmodat(at: Int, path: Path, mode: Mode) => attributes::chmod(task, &*open::named(task, at, path, 0)?, mode),
    fchmodat2(at: Int, path: Path, mode: Mode, flags: Int) =>
        attributes::chmod(task, &*open::named(task, at, path, flags)?, mode),
    chown(path: Path, user: Int, group: Int) => attributes::chown(task, &*open::named(task, AT_FDCWD, path, 0)?, user, group),
    lchown(path: Path, user: Int, group: Int) =>
        attributes::chown(task, &*open::named(task, AT_FDCWD, path, AT_SYMLINK_NOFOLLOW)?, user, group),
    fchown(fd: Int, user: Int, group: Int) => attributes::chown(task, &*task.linux().descriptors.get(fd)?, user, group),
    fchownat(at: Int, path: Path, user: Int, group: Int, flags: Int) =>
        attributes::chown(task, &*open::named(task, at, path, flags)?, user, group),
    utime(path: Path, times: Pointer) => attributes::utime(task, path, times),
    utimes(path: Path, times: Pointer) => attributes::utimes(task, AT_FDCWD, path, times),
    futimesat(at: Int, path: Path, times: Pointer) => attributes::utimes(task, at, path, times),
    utimensat(at: Int, path: Path, times: Pointer, flags: Int) =>
        attributes::set_times(task, at, path, task.get_optional(times)?, flags),
    truncate(path: Path, size: Offset) => attributes::truncate(task, path, size),

    // Extended attributes hold capabilities and access lists, so the guest's files seem to support none.
    getxattr(_path: Path, _name: Path) => Err(Errno::OPNOTSUPP),
    lgetxattr(_path: Path, _name: Path) => Err(Errno::OPNOTSUPP),
    fgetxattr(_fd: Int, _name: Path) => Err(Errno::OPNOTSUPP),
    setxattr(_path: Path, _name: Path) => Err(Errno::OPNOTSUPP),
    lsetxattr(_path: Path, _name: Path) => Err(Errno::OPNOTSUPP),
    fsetxattr(_fd: Int, _name: Path) => Err(Errno::OPNOTSUPP),
    listxattr(_path: Path) => Err(Errno::OPNOTSUPP),
    llistxattr(_path: Path) => Err(Errno::OPNOTSUPP),
    flistxattr(_fd: Int) => Err(Errno::OPNOTSUPP),

    // Waiting for descriptors.
    poll(list: Pointer, count: Int, timeout: Int) => poll::poll(task, list, count as u32, poll::milliseconds(timeout)),
    ppoll(list: Pointer, count: Int, timeout: Pointer, mask: Pointer, size: Size) => {
        poll::mask_signals(task, [mask, size])?;
        poll::ppoll(task, list, count as u32, timeout)
    },
    select(count: Int, read: Pointer, write: Pointer, urgent: Pointer, timeout: Pointer) =>
        poll::select(task, count, [read, write, urgent], timeout),
    pselect6(count: Int, read: Pointer, write: Pointer, urgent: Pointer, timeout: Pointer, mask: Pointer) => {
        poll::mask_signals(task, task.get_optional(mask)?.unwrap_or_default())?;
        poll::pselect(task, count, [read, write, urgent], timeout)
    },
    epoll_create(size: Int) => if size > 0 { epoll::create(task, 0) } else { Err(Errno::INVAL) },
    epoll_create1(flags: Flags) => epoll::create(task, flags),
    epoll_ctl(set: Int, operation: Int, fd: Int, event: Pointer) => epoll::control(task, set, operation, fd, event),
    epoll_wait(set: Int, events: Pointer, count: Int, timeout: Int) =>
        epoll::wait(task, set, events, count, poll::milliseconds(timeout)),
    epoll_pwait(set: Int, events: Pointer, count: Int, timeout: Int, mask: Pointer, size: Size) => {
        poll::mask_signals(task, [mask, size])?;
        epoll::wait(task, set, events, count, poll::milliseconds(timeout))
    },
    epoll_pwait2(set: Int, events: Pointer, count: Int, timeout: Pointer, mask: Pointer, size: Size) => {
        poll::mask_signals(task, [mask, size])?;
        epoll::wait(task, set, events, count, task.get_optional(timeout)?)
    },

    // Sockets.
    socket(family: Int, kind: Int, protocol: Int) => sockets::socket(task, family, kind, protocol),
    socketpair(family: Int, kind: Int, protocol: Int, result: Pointer) =>
        sockets::socketpair(task, family, kind, protocol, result),
    bind(fd: Int, address: Pointer, size: Int) => sockets::bind(task, fd, address, size as u32),
    listen(fd: Int, backlog: Int) => sockets::listen(task, fd, backlog),
    accept(fd: Int, address: Pointer, size: Pointer) => sockets::accept(task, fd, address, size, 0),
    accept4(fd: Int, address: Pointer, size: Pointer, flags: Int) => sockets::accept(task, fd, address, size, flags),
    connect(fd: Int, address: Pointer, size: Int) => sockets::connect(task, fd, address, size as u32),
    shutdown(fd: Int, how: Int) => sockets::shutdown(task, fd, how),
    getsockname(fd: Int, address: Pointer, size: Pointer) => sockets::name(task, fd, address, size, false),
    getpeername(fd: Int, address: Pointer, size: Pointer) => sockets::name(task, fd, address, size, true),
    sendto(fd: Int, pointer: Pointer, length: Size, flags: Int, address: Pointer, size: Int) =>
        messages::send(task, fd, &[Buffer { pointer, length }], flags, (address, size as u32)),
    recvfrom(fd: Int, pointer: Pointer, length: Size, flags: Int, address: Pointer, size: Pointer) =>
        messages::recvfrom(task, fd, Buffer { pointer, length }, flags, address, size),
    sendmsg(fd: Int, header: Pointer, flags: Int) => messages::sendmsg(task, fd, header, flags),
    recvmsg(fd: Int, header: Pointer, flags: Int) => messages::recvmsg(task, fd, header, flags),
    setsockopt(fd: Int, level: Int, name: Int, value: Pointer, size: Int) =>
        options::setsockopt(task, fd, level, name, value, size),
    getsockopt(fd: Int, level: Int, name: Int, value: Pointer, size: Pointer) =>
        options::getsockopt(task, fd, level, name, value, size),

    // Time.
    clock_gettime(clock: Int, result: Pointer) => clocks::clock_gettime(task, clock, result),
    clock_getres(clock: Int, result: Pointer) => clocks::clock_getres(task, clock, result),
    gettimeofday(result: Pointer, zone: Pointer) => clocks::gettimeofday(task, result, zone),
    time(result: Pointer) => clocks::time(task, result),
    nanosleep(time: Pointer, left: Pointer) => clocks::sleep(task, libc::CLOCK_MONOTONIC, 0, time, left),
    clock_nanosleep(clock: Int, flags: Int, time: Pointer, left: Pointer) => clocks::sleep(task, clock, flags, time, left),

    // The machine, and the guest's place on it: the only process, with no child.
    uname(result: Pointer) => system::uname(task, result),
    sysinfo(result: Pointer) => system::sysinfo(task, result),
    getrandom(pointer: Pointer, length: Size, flags: Flags) => system::getrandom(task, Buffer { pointer, length }, flags),
    getrlimit(resource: Flags, result: Pointer) => system::prlimit(task, resource, 0, result),
    setrlimit(resource: Flags, new: Pointer) => system::prlimit(task, resource, new, 0),
    prlimit64(process: Int, resource: Flags, new: Pointer, old: Pointer) =>
        for_own_process(task, process, 0).and_then(|_| system::prlimit(task, resource, new, old)),
    getrusage(who: Int, result: Pointer) => system::getrusage(task, who, result),
    times(result: Pointer) => system::times(task, result),
    getuid() => Ok(user_id().into()),
    geteuid() => Ok(user_id().into()),
    getgid() => Ok(group_id().into()),
    getegid() => Ok(group_id().into()),
    getresuid(a: Pointer, b: Pointer, c: Pointer) => system::put_ids(task, user_id(), [a, b, c]),
    getresgid(a: Pointer, b: Pointer, c: Pointer) => system::put_ids(task, group_id(), [a, b, c]),
    getgroups() => Ok(0),
    setuid(id: Int) => system::set_ids(user_id(), &[id]),
    setgid(id: Int) => system::set_ids(group_id(), &[id]),
    setreuid(a: Int, b: Int) => system::set_ids(user_id(), &[a, b]),
    setregid(a: Int, b: Int) => system::set_ids(group_id(), &[a, b]),
    setresuid(a: Int, b: Int, c: Int) => system::set_ids(user_id(), &[a, b, c]),
    setresgid(a: Int, b: Int, c: Int) => system::set_ids(group_id(), &[a, b, c]),
    getppid() => Ok(1),
    getpgrp() => Ok(task.process_id() as u64),
    getpgid(process: Int) => for_own_process(task, process, task.process_id() as u64),
    getsid(process: Int) => for_own_process(task, process, task.process_id() as u64),
    wait4() => Err(Errno::CHILD),
    waitid() => Err(Errno::CHILD),

    // Scheduling stays the host's business. Wishes that change no result are accepted.
    sched_yield() => {
        std::thread::yield_now();
        Ok(0)
    },
    sched_getaffinity(_thread: Int, size: Int, result: Pointer) => system::sched_getaffinity(task, size as u32, result),
    sched_setaffinity() => Ok(0),
    sched_getscheduler() => Ok(libc::SCHED_OTHER as u64),
    sched_setscheduler(_thread: Int, policy: Int) => if policy == libc::SCHED_OTHER { Ok(0) } else { Err(Errno::PERM) },
    sched_getparam(_thread: Int, result: Pointer) => task.put(result, &0i32).map(|()| 0),
    sched_setparam() => Ok(0),
    sched_get_priority_min(policy: Int) => Ok(system::is_real_time(policy).into()),
    sched_get_priority_max(policy: Int) => Ok(if system::is_real_time(policy) { 99 } else { 0 }),
    getcpu(processor: Pointer, node: Pointer) =>
        task.put_optional(processor, &0u32).and(task.put_optional(node, &0u32)).map(|()| 0),
    getpriority() => Ok(system::USUAL_PRIORITY),
    setpriority(_kind: Int, _who: Int, niceness: Int) => if niceness < 0 { Err(Errno::ACCESS) } else { Ok(0) },

    ; elsewhere
    exit | exit_group | alarm (Int)
    execve (Path, Pointer, Pointer)
    clone (Flags, Pointer, Pointer, Pointer, Pointer)
    futex (Pointer, Flags, Int, Pointer)
    mmap (Pointer, Size, Flags, Flags, Int, Offset)
    munmap (Pointer, Size)
    mprotect | madvise | msync (Pointer, Size, Flags)
    mremap (Pointer, Size, Size, Flags)
    brk | set_tid_address | rt_sigsuspend (Pointer)
    rt_sigaction | rt_sigprocmask | setitimer | prctl (Int, Pointer, Pointer)
    sigaltstack (Pointer, Pointer)
    kill | tkill (Int, Int)
    tgkill (Int, Int, Int)
}
