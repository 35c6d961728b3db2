//! What a guest inherits: the standard streams, and only the variables that were granted.

use std::fs::File;
use std::os::fd::OwnedFd;

use rustix::fs::{Mode, OFlags, fcntl_getfl};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{LocalModes, tcgetattr};

use crate::probe::Scratch;

/// The controlling end, and the terminal.
fn terminal() -> (OwnedFd, OwnedFd) {
    let controller = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
    pty::unlockpt(&controller).unwrap();
    let name = pty::ptsname(&controller, Vec::new()).unwrap();
    (
        controller,
        rustix::fs::open(name, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty()).unwrap(),
    )
}

#[test]
fn only_granted_variables_reach_the_guest() {
    let scratch = Scratch::with(&[]);
    let mut probe = scratch
        .probe_with("--env KEPT --env SET=a=b", |command| command.envs([("KEPT", "1"), ("OTHER", "2")]));
    probe.expect("getenv KEPT => 1 \n getenv SET => a=b \n getenv OTHER => unset \n getenv PATH => unset");
}

#[test]
fn a_guest_cannot_type_and_the_terminal_gets_its_modes_back() {
    let (_controller, terminal) = terminal();
    let echoes = || tcgetattr(&terminal).unwrap().local_modes.contains(LocalModes::ECHO);
    let mut probe =
        Scratch::with(&[]).probe_with("", |command| command.stderr(terminal.try_clone().unwrap()));
    probe.expect("raw => ok \n type => ENOTTY");
    assert!(!echoes());
    assert_eq!(rustix::io::ioctl_fionread(&terminal), Ok(0));
    probe.exit(0);
    assert!(echoes());
}

#[test]
fn non_blocking_mode_stays_inside_the_guest() {
    let (_controller, terminal) = terminal();
    let mut probe =
        Scratch::with(&[]).probe_with("", |command| command.stderr(terminal.try_clone().unwrap()));
    probe.expect("nonblock 2 => ok \n get 2 => EAGAIN");
    assert!(!fcntl_getfl(&terminal).unwrap().contains(OFlags::NONBLOCK));
}

#[test]
fn an_inherited_folder_is_no_grant() {
    let scratch = Scratch::with(&["secret"]);
    let mut probe = scratch.probe_with("", |command| command.stderr(File::open(scratch.path(".")).unwrap()));
    probe.expect(
        "readat 2 secret => ENOTDIR \n chdir /dev/stderr => ENOTDIR \n read /dev/fd/2/secret => ENOENT",
    );
    probe.expect("list /dev/stderr => ENOTDIR");
}
