//! A scratch folder, and a guest in it that answers commands.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::LazyLock;

use tempfile::TempDir;

const STOCKADE: &str = env!("CARGO_BIN_EXE_stockade");

static IMAGE: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/guests/probe.c");
    let mut build = Command::new(STOCKADE);
    build.args(["build", "-Wall", "-Werror", "-o"]).arg(folder.join("probe.stk")).arg(source);
    assert!(build.env("STOCKADE_CACHE", folder.join("cache")).status().unwrap().success());
    folder.join("probe.stk")
});

/// In the texts below, `@` stands for this folder's path.
pub struct Scratch(TempDir);

pub struct Probe {
    child: Child,
    answers: BufReader<ChildStdout>,
    root: String,
}

impl Scratch {
    /// Each entry is `folder/`, `link -> target`, or a file that holds its own last name.
    pub fn with(entries: &[&str]) -> Self {
        let scratch =
            Self(TempDir::with_prefix_in("probe", std::env::temp_dir().canonicalize().unwrap()).unwrap());
        for entry in entries {
            let (name, target) = entry.split_once(" -> ").unwrap_or((entry, ""));
            let path = scratch.path(name);
            fs::create_dir_all(if name.ends_with('/') { &path } else { path.parent().unwrap() }).unwrap();
            if !target.is_empty() {
                std::os::unix::fs::symlink(target.replace('@', scratch.root()), path).unwrap();
            } else if !name.ends_with('/') {
                fs::write(&path, path.file_name().unwrap().as_encoded_bytes()).unwrap();
            }
        }
        scratch
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn probe(&self, options: &str) -> Probe {
        self.probe_with(options, |command| command)
    }

    pub fn probe_with(&self, options: &str, adjust: impl FnOnce(&mut Command) -> &mut Command) -> Probe {
        let mut command = Command::new(STOCKADE);
        command.args(["run", "--timeout", "60s"]).args(options.replace('@', self.root()).split_whitespace());
        command.arg(&*IMAGE).current_dir(self.root()).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = adjust(command.stderr(Stdio::piped())).spawn().unwrap();
        Probe { answers: BufReader::new(child.stdout.take().unwrap()), child, root: self.root().into() }
    }

    fn root(&self) -> &str {
        self.0.path().to_str().unwrap()
    }
}

impl Probe {
    pub fn ask(&mut self, command: &str) -> String {
        self.tell(command);
        let mut answer = String::new();
        self.answers.read_line(&mut answer).unwrap();
        answer.trim_end().replace(&self.root, "@")
    }

    /// Each line is `command => answer`.
    #[track_caller]
    pub fn expect(&mut self, script: &str) -> &mut Self {
        for line in script.lines().map(str::trim).filter(|line| !line.is_empty()) {
            let (command, expected) = line.split_once(" => ").unwrap();
            assert_eq!(self.ask(command), expected, "{command}");
        }
        self
    }

    /// Returns what the command printed on standard error.
    #[track_caller]
    pub fn exit(&mut self, status: i32) -> String {
        self.tell(&format!("exit {status}"));
        let mut text = String::new();
        self.child.stderr.take().map(|mut errors| errors.read_to_string(&mut text).unwrap());
        assert_eq!(self.child.wait().unwrap().code(), Some(status), "{text}");
        text.replace(&self.root, "@")
    }

    fn tell(&mut self, command: &str) {
        let line = command.replace('@', &self.root) + "\n";
        self.child.stdin.as_mut().unwrap().write_all(line.as_bytes()).unwrap();
    }
}

impl Drop for Probe {
    fn drop(&mut self) {
        // The end of its input ends the guest.
        self.child.wait().unwrap();
    }
}
