//! `--dir` and `--read-only-dir`.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rustix::fs::{CWD, FileType, Mode, RenameFlags};

use crate::probe::Scratch;

#[test]
fn nothing_is_granted_by_default() {
    Scratch::with(&["file"]).probe("").expect(
        "cwd => @
         read file => ENOENT
         stat @/file => ENOENT
         write new x => EACCES
         mkdir new => EACCES
         remove file => ENOENT
         list . => EACCES
         list / => EACCES
         read /etc/hosts => ENOENT
         write /dev/null x => ok",
    );
}

#[test]
fn a_folder_has_its_own_path_and_those_above_hold_only_the_way_to_it() {
    let scratch = Scratch::with(&["a/b/file", "a/secret", "other/"]);
    scratch.probe("--dir a/b").expect(
        "read a/b/file => file
         write @/a/b/new text => ok
         list . => . .. a
         list a => . .. b
         list a/b/.. => . .. b
         read a/secret => ENOENT
         stat other => ENOENT
         realpath a/./b/../b/file => @/a/b/file
         write a/new x => EACCES
         writable a => EROFS
         mkdir a => EEXIST
         chmod a 777 => EROFS
         rename a/b a/c => EBUSY
         chdir a/b => ok
         read ../b/file => file
         cwd => @/a/b",
    );
    assert_eq!(scratch.read("a/b/new"), "text");
}

#[test]
fn the_guest_starts_in_the_hosts_folder_whether_or_not_that_is_granted() {
    let scratch = Scratch::with(&["data/deep/file", "elsewhere/"]);
    let start_in =
        |folder, options| scratch.probe_with(options, |command| command.current_dir(scratch.path(folder)));
    start_in("elsewhere", "--dir ../data")
        .expect("cwd => @/elsewhere \n read ../data/deep/file => file \n list .. => . .. data");
    start_in("data/deep", "--dir ..")
        .expect("cwd => @/data/deep \n read file => file \n list .. => . .. deep");
    start_in("data/deep", "--dir ..::/work").expect("cwd => /work/deep \n read file => file");
}

#[test]
fn a_path_works_as_it_was_typed() {
    let scratch =
        Scratch::with(&["real/data/file", "real/secret", "short -> real", "far -> @/short/data", "aside/x"]);
    scratch.probe("--dir aside/../far").expect(
        "read aside/../far/file => file
         read short/data/file => file
         realpath far/file => @/real/data/file
         read short/secret => ENOENT
         read far/../secret => ENOENT
         read aside/x => ENOENT",
    );
}

#[test]
fn a_folder_can_be_renamed() {
    let scratch = Scratch::with(&["data/file", "data/absolute -> @/data/file"]);
    scratch.probe("--dir data::/in/put").expect(
        "read /in/put/file => file
         read data/file => ENOENT
         list / => . .. in
         read /in/put/absolute => file
         realpath /in/put/absolute => /in/put/file
         symlink /in/put/file /in/put/own => ok
         read /in/put/own => file",
    );
    scratch
        .probe("--dir data::/")
        .expect("read /file => file \n read /../../absolute => file \n stat /dev/null => ok");
}

#[test]
fn neither_dots_nor_links_lead_out() {
    let scratch = Scratch::with(&[
        "secret",
        "private/secret",
        "in/sub/file",
        "in/relative -> ../secret",
        "in/absolute -> @/secret",
        "in/folder -> ../private",
        "in/dangling -> ../planted",
        "in/inside -> @/in/sub/file",
        "in/across -> ../second/file",
        "second/file",
    ]);
    scratch.probe("--dir in --dir second").expect(
        "read in/../secret => ENOENT
         read in/sub/../../secret => ENOENT
         read in/relative => ENOENT
         read in/absolute => ENOENT
         stat in/absolute => ENOENT
         lstat in/absolute => ok
         lstat in/folder/ => ENOENT
         list in/folder => ENOENT
         read in/folder/secret => ENOENT
         remove in/folder/secret => ENOENT
         rename in/folder/secret in/taken => ENOENT
         link in/relative in/taken => ENOENT
         chmod in/relative 777 => ENOENT
         touch in/relative => ENOENT
         truncate in/relative => ENOENT
         write in/dangling x => EACCES
         symlink @ in/made => ok
         read in/made/secret => ENOENT
         open in/sub => 3
         readat 3 ../../secret => ENOENT
         readat 3 ../inside => file
         read in/across => file",
    );
    assert_eq!(scratch.read("secret"), "secret");
    assert!(!scratch.path("planted").exists());
}

#[test]
fn a_rename_race_does_not_lead_out() {
    let scratch =
        Scratch::with(&["private/file", "in/folder/", "in/link -> ../private", "in/deep/er/", "in/file"]);
    fs::write(scratch.path("private/file"), "secret").unwrap();
    fs::write(scratch.path("in/folder/file"), "public").unwrap();
    let (mut probe, is_done) = (scratch.probe("--dir in"), AtomicBool::new(false));
    probe.expect("open in/deep/er => 3");
    let mut answers = Vec::new();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Relaxed) {
                let (folder, link) = (scratch.path("in/folder"), scratch.path("in/link"));
                rustix::fs::renameat_with(CWD, folder, CWD, link, RenameFlags::EXCHANGE).unwrap();
            }
        });
        let commands = ["read in/folder/file", "read in/link/file", "read in/folder/../link/file"];
        answers.extend(commands.iter().cycle().take(900).map(|command| probe.ask(command)));
        is_done.store(true, Relaxed);
    });
    assert!(answers.contains(&"public".into()) && !answers.contains(&"secret".into()));

    // `..` from a folder that has left the grant finds nothing.
    fs::rename(scratch.path("in/deep/er"), scratch.path("private/er")).unwrap();
    probe.expect("readat 3 ../file => ENOENT");
}

#[test]
fn a_read_only_folder_cannot_be_changed_in_any_way() {
    let scratch =
        Scratch::with(&["ro/file", "ro/sub/", "rw/own", "rw/back -> ../ro/file", "ro/out -> ../rw/own"]);
    let before = fs::metadata(scratch.path("ro/file")).unwrap();
    scratch.probe("--read-only-dir ro --dir rw").expect(
        "read ro/file => file
         write ro/file x => EROFS
         write ro/new x => EROFS
         write rw/back x => EROFS
         open ro/file w => EROFS
         open ro/missing w => ENOENT
         writable ro/file => EROFS
         truncate ro/file => EROFS
         chmod ro/file 777 => EROFS
         chmod ro 777 => EROFS
         touch ro/file => EROFS
         remove ro/file => EROFS
         mkdir ro/new => EROFS
         mkdir ro/sub => EEXIST
         symlink x ro/new => EROFS
         rename ro/file rw/file => EROFS
         rename rw/own ro/file => EROFS
         link ro/file rw/file => EXDEV
         link rw/back rw/file => EXDEV
         map ro/file => EACCES
         close 3 => ok
         open ro/file => 3
         put 3 x => EBADF
         fchmod 3 => EROFS
         futimens 3 => EROFS
         chmod /dev/fd/3 777 => EROFS
         link /dev/fd/3 rw/file => EXDEV
         write /dev/fd/3 x => EBADF
         write ro/out changed => ok",
    );
    let after = fs::metadata(scratch.path("ro/file")).unwrap();
    assert_eq!(
        (after.ctime(), after.ctime_nsec(), after.len()),
        (before.ctime(), before.ctime_nsec(), before.len())
    );
    assert_eq!(scratch.read("rw/own"), "changed");
}

#[test]
fn a_read_only_folder_inside_a_writable_one_stays_read_only() {
    let scratch = Scratch::with(&["way/ro/file", "way/beside", "alias -> way/ro"]);
    for options in ["--dir . --read-only-dir way/ro", "--read-only-dir way/ro::/other --dir ."] {
        scratch.probe(options).expect(
            "write way/beside x => ok
             list way => . .. beside ro
             write way/ro/file x => EROFS
             write alias/file x => EROFS
             write way/./ro/../ro//file x => EROFS
             rename way/ro moved => EBUSY
             rename way moved => EBUSY
             remove way/ro => EBUSY
             open way => 3
             readat 3 ro/file => file",
        );
    }
    scratch.probe("--read-only-dir . --dir .").expect("write way/beside x => EROFS");

    // A file system that ignores letter case also knows one folder by several names.
    let mut probe = scratch.probe("--dir . --read-only-dir way/ro");
    probe.expect("read way/ro/file => file");
    fs::rename(scratch.path("way/ro"), scratch.path("way/RO")).unwrap();
    probe.expect("write way/RO/file x => EROFS");
}

#[test]
fn a_writable_folder_inside_a_read_only_one_is_writable() {
    Scratch::with(&["file", "out/", "alias -> out"]).probe("--read-only-dir . --dir out").expect(
        "write out/a x => ok
         write alias/b x => ok
         mkdir alias/c => ok
         write out/../file x => EROFS
         list out => . .. a b c",
    );
}

#[test]
fn the_root_does_not_reach_the_kernel() {
    let scratch = Scratch::with(&["file", "kernel -> /proc/self"]);
    scratch.probe("--dir /").expect(
        "read file => file
         write @/new x => ok
         cwd => @
         read /proc/self/status => ENOENT
         read kernel/status => ENOENT
         read /proc/self/cwd/file => ENOENT
         readlink /proc/self => ENOENT
         list /proc => ENOENT
         chdir /proc => ENOENT
         list /sys => ENOENT
         stat /sys/kernel => ENOENT
         stat /dev/tty => ENOENT
         write /dev/null x => ok",
    );
}

#[test]
fn devices_are_neither_made_nor_opened() {
    let scratch = Scratch::with(&["file"]);
    let mut probe = scratch.probe("--dir .");
    probe.expect("mknod device => EPERM \n whiteout file moved => EINVAL");
    // Any user may make the device with number zero. Natively, opening it gives ENXIO.
    let number = if rustix::process::geteuid().is_root() { rustix::fs::makedev(1, 3) } else { 0 };
    rustix::fs::mknodat(CWD, scratch.path("device"), FileType::CharacterDevice, Mode::RWXU, number).unwrap();
    assert_ne!(probe.ask("read device"), "ok");
    probe.expect("chmod device 666 => EPERM");
}

#[test]
fn no_file_gains_or_keeps_a_privilege() {
    let scratch = Scratch::with(&["changed", "rewritten"]);
    fs::set_permissions(scratch.path("rewritten"), Permissions::from_mode(0o6755)).unwrap();
    scratch.probe("--dir .").expect(
        "umask 0 => ok
         create made 6777 => ok
         chmod changed 6755 => ok
         write rewritten x => ok
         chown changed => EPERM",
    );
    let mode = |name| fs::metadata(scratch.path(name)).unwrap().mode() & 0o7777;
    assert_eq!([mode("made"), mode("changed"), mode("rewritten")], [0o777, 0o755, 0o755]);
}
