//! What shows only when guests share a process with their host and each other. The guest is
//! `tests/guests/probe.c`, which answers one command a line.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, PipeReader, PipeWriter, Write};
use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex};
use std::thread::{self, JoinHandle};

use rustix::fs::{FlockOperation, fcntl_lock};
use stockade_image::Image;
use stockade_linux::{
    Access, Capture, FolderGrant, Input, Linux, Output, Policy, Process, SnapshotError, Streams,
};
use stockade_toolchain::{Cache, Options};
use stockade_vm::{Limits, Module, Stop};
use tempfile::TempDir;

static PROBE: LazyLock<Arc<Module>> = LazyLock::new(|| {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/guests/probe.c");
    let inputs = [stockade_toolchain::Input::read(&source, None).unwrap()];
    let image =
        stockade_toolchain::compile(&inputs, &Options::default(), &Cache::disabled(), &|_| {}).unwrap();
    Module::new(Image::from_bytes(&image).unwrap()).unwrap()
});

struct Guest {
    process: Arc<Process>,
    thread: JoinHandle<Stop>,
    commands: PipeWriter,
    answers: BufReader<PipeReader>,
}

impl Guest {
    fn new(policy: &Arc<Policy>) -> Self {
        Self::start(|streams| Linux::new(policy.clone(), streams))
    }

    fn start(linux: impl FnOnce(Streams) -> Linux) -> Self {
        let ((input, commands), (answers, output)) = (std::io::pipe().unwrap(), std::io::pipe().unwrap());
        let (input, output) =
            (Input::Reader(Arc::new(Mutex::new(input))), Output::Writer(Arc::new(Mutex::new(output))));
        let linux = linux(Streams { input, output, error: Output::Discard });
        let process = Process::new(PROBE.clone(), linux, Limits::default()).unwrap();
        let running = process.clone();
        Self {
            process,
            thread: thread::spawn(move || running.run(&["probe"])),
            commands,
            answers: BufReader::new(answers),
        }
    }

    /// Each line is `command => answer`.
    #[track_caller]
    fn expect(&mut self, script: &str) {
        for (command, expected) in script.lines().map(|line| line.trim().split_once(" => ").unwrap()) {
            let mut answer = String::new();
            writeln!(self.commands, "{command}").unwrap();
            self.answers.read_line(&mut answer).unwrap();
            assert_eq!(answer.trim_end(), expected, "{command}");
        }
    }

    fn end(self) -> Stop {
        drop(self.commands);
        self.thread.join().unwrap()
    }
}

/// A folder that holds `file`, and a policy that starts the guest in it.
fn granted_folder() -> (TempDir, Arc<Policy>) {
    let (folder, mut policy) = (TempDir::new().unwrap(), Policy::default());
    fs::write(folder.path().join("file"), "0123456789").unwrap();
    let grant =
        FolderGrant { host: folder.path().into(), guest: Some("/work".into()), access: Access::ReadWrite };
    policy.grant_folder(&grant).unwrap();
    policy.set_current_folder("/work");
    (folder, Arc::new(policy))
}

fn descriptors_of(file: &Path) -> usize {
    let links =
        fs::read_dir("/proc/self/fd").unwrap().filter_map(|entry| entry.ok()?.path().read_link().ok());
    links.filter(|target| *target == file.canonicalize().unwrap()).count()
}

#[test]
fn locks_exclude_other_isolates_and_the_host() {
    let (folder, policy) = granted_folder();
    let (mut first, mut second) = (Guest::new(&policy), Guest::new(&policy));
    let own = File::options().write(true).open(folder.path().join("file")).unwrap();
    first.expect("open file w => 3 \n lock 3 => ok \n flock 3 => ok");
    second.expect(
        "open file w => 3 \n lock 3 => EAGAIN \n flock 3 => EAGAIN \n close 3 => ok \n open file w => 3",
    );
    assert!(fcntl_lock(&own, FlockOperation::NonBlockingLockExclusive).is_err());
    first.end();
    second.expect("lock 3 => ok \n flock 3 => ok \n close 3 => ok");
    fcntl_lock(&own, FlockOperation::NonBlockingLockExclusive).unwrap();
}

#[test]
fn closing_a_descriptor_never_drops_the_hosts_lock() {
    let (folder, policy) = granted_folder();
    let path = folder.path().join("file");
    let (mut guest, mut reader) = (Guest::new(&policy), Guest::new(&policy));
    // The reader's lock comes first, and so hides the host's from a query.
    reader.expect("open file => 3 \n lock 3 r => ok");
    let own = File::open(&path).unwrap();
    fcntl_lock(&own, FlockOperation::NonBlockingLockShared).unwrap();
    guest.expect("read file => 0123456789 \n stat file => ok");
    reader.end();
    for _ in 0..50 {
        guest.expect("read file => 0123456789 \n write file 0123456789 => ok");
    }
    guest.expect("open file w => 3 \n lock 3 => EAGAIN \n close 3 => ok");
    assert_eq!(descriptors_of(&path), 5, "the host's own, two for reading, one for writing and one for both");

    drop(own);
    guest.expect("write other x => ok");
    assert_eq!(descriptors_of(&path), 0);
}

#[test]
fn the_hosts_folder_and_mask_stay_as_they_were() {
    let (_folder, policy) = granted_folder();
    let mask = || {
        fs::read_to_string("/proc/self/status")
            .unwrap()
            .lines()
            .find(|line| line.starts_with("Umask"))
            .unwrap()
            .to_owned()
    };
    let before = (std::env::current_dir().unwrap(), mask());
    Guest::new(&policy).expect("mkdir sub => ok \n chdir sub => ok \n umask 777 => ok \n cwd => /work/sub");
    assert_eq!((std::env::current_dir().unwrap(), mask()), before);
}

#[test]
fn a_broken_pipe_signals_the_guest_and_not_the_host() {
    // SAFETY: the default action runs no code of ours, and no other test writes to a closed pipe.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
    let mut guest = Guest::new(&Arc::default());
    guest.expect("pipe => ok \n close 3 => ok");
    writeln!(guest.commands, "put 4 x").unwrap();
    assert!(matches!(guest.end(), Stop::Signalled(libc::SIGPIPE)));
}

#[test]
fn streams_can_be_buffers_and_a_capture_is_bounded() {
    let mut policy = Policy::default();
    policy.add_file("/file", &b"abc"[..], Access::ReadOnly);
    let (output, error) = (Capture::new(100), Capture::new(5));
    let input = Input::Bytes(b"print /file\nput 2 defg\nput 2 h\nput 0 x\n"[..].into());
    let streams =
        Streams { input, output: Output::Capture(output.clone()), error: Output::Capture(error.clone()) };
    let process =
        Process::new(PROBE.clone(), Linux::new(Arc::new(policy), streams), Limits::default()).unwrap();
    assert!(matches!(process.run(&["probe"]), Stop::Exited(0)));
    assert_eq!((output.take(), error.take()), (b"ok\nok\nENOSPC\nEBADF\n".to_vec(), b"abcde".to_vec()));
}

#[test]
fn each_isolate_has_its_own_copy_of_a_file_in_memory() {
    let mut policy = Policy::default();
    policy.add_file("/data/fixed", &b"fixed"[..], Access::ReadOnly);
    policy.add_file("/data/notes", &b"first"[..], Access::ReadWrite);
    let policy = Arc::new(policy);
    let (mut writer, mut other) = (Guest::new(&policy), Guest::new(&policy));
    writer.expect(
        "list /data => . .. fixed notes
         write /data/fixed x => EROFS
         map /data/fixed => EACCES
         write /data/notes second => ok
         read /data/notes => second",
    );
    assert_eq!(writer.process.linux().file_contents("/data/notes").unwrap(), b"second");
    assert_eq!(other.process.linux().file_contents("/data/notes").unwrap(), b"first");
    other.expect("read /data/notes => first");
}

#[test]
fn the_descriptor_limit_holds() {
    let mut policy = Policy::default();
    policy.set_descriptor_limit(4);
    Guest::new(&Arc::new(policy)).expect("pipe => EMFILE \n open /dev/null => 3 \n open /dev/null => EMFILE");
}

#[test]
fn isolates_from_one_snapshot_share_nothing() {
    let (_folder, mut policy) = granted_folder();
    Arc::make_mut(&mut policy).add_file("/notes", &b""[..], Access::ReadWrite);
    let mut original = Guest::new(&policy);
    original
        .expect("open file => 3 \n get 3 2 => 01 \n open /notes w => 4 \n put 4 ab => ok \n chdir / => ok");
    let snapshot = original.process.linux().snapshot().unwrap();
    original.expect("get 3 5 => 23456 \n put 4 later => ok");
    for _ in 0..2 {
        let mut copy = Guest::start(|streams| Linux::from_snapshot(&snapshot, streams).unwrap());
        copy.expect("get 3 2 => 23 \n put 4 c => ok \n read notes => abc");
    }

    original.expect("lock 4 => ok");
    assert!(matches!(original.process.linux().snapshot(), Err(SnapshotError::Locked)));
    original.expect("close 4 => ok \n pipe => ok");
    assert!(matches!(original.process.linux().snapshot(), Err(SnapshotError::Uncopyable(4))));
}
