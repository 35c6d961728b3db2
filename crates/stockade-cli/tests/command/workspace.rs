//! A scratch folder with a cache of its own, and shell commands that run in it.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use stockade_toolchain::Installation;
use tempfile::TempDir;

pub const STOCKADE: &str = env!("CARGO_BIN_EXE_stockade");

/// Prints its arguments after the first, and exits with their number.
pub const ECHO: &str = "#include <stdio.h>\n\
    int main(int n, char **v) { for (int i = 1; i < n; i++) puts(v[i]); return n - 1; }\n";
/// Exits with the macro `STATUS`, which `status.h` may define.
pub const EXIT_WITH_STATUS: &str =
    "#ifndef STATUS\n#include \"status.h\"\n#endif\nint main(void) { return STATUS; }\n";

pub struct Workspace {
    folder: TempDir,
}

#[must_use]
#[derive(Debug)]
pub struct Outcome {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

impl Workspace {
    /// With `files` as pairs of a path and its contents. The folder's own name is an awkward one.
    pub fn new(files: &[(&str, &str)]) -> Self {
        let workspace = Self { folder: TempDir::with_prefix("stockade tést ").unwrap() };
        files.iter().for_each(|(name, contents)| workspace.write(name, contents));
        workspace
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// A shell with `stockade` and LLVM's tools on its path.
    pub fn shell(&self, script: &str) -> Command {
        let own = [Path::new(STOCKADE).parent().unwrap().to_owned(), installation().home().join("llvm/bin")];
        let inherited = std::env::var_os("PATH").unwrap();
        let path = std::env::join_paths(own.into_iter().chain(std::env::split_paths(&inherited))).unwrap();
        let mut command = Command::new("bash");
        command.args(["-c", script]).current_dir(self.folder.path()).stdin(Stdio::null());
        command.env("PKG_CONFIG_PATH", repository().join("target/lib/pkgconfig"));
        command.env("PATH", path).env("STOCKADE_CACHE", self.path(".cache"));
        for name in ["STOCKADE_HOME", "STOCKADE_OPTIONS", "CARGO_TARGET_DIR", "MAKEFLAGS", "MAKELEVEL"] {
            command.env_remove(name);
        }
        command
    }

    pub fn run(&self, script: &str) -> Outcome {
        let output = self.shell(script).output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Outcome {
            status: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    /// Makes `home`: the real installation, except that `tool` in it first runs `script`.
    pub fn intercept(&self, tool: &str, script: &str) {
        let real = installation().home().to_owned();
        fs::create_dir_all(self.path("home/llvm/bin")).unwrap();
        for part in ["sysroot", "stockade-compiler", "llvm/bin/clang", "llvm/bin/llvm-ar"] {
            let _ = std::os::unix::fs::symlink(real.join(part), self.path("home").join(part));
        }
        let name = format!("home/{tool}");
        fs::remove_file(self.path(&name)).unwrap();
        let (folder, real_tool) = (self.folder.path(), real.join(tool));
        self.write(
            "script",
            format!("#!/bin/sh\nworkspace={folder:?}\n{script}\nexec {real_tool:?} \"$@\"\n"),
        );
        // A file that this process has written can be busy while another test's child starts.
        self.run(&format!("cp script {name}")).succeeds();
        fs::set_permissions(self.path(&name), fs::Permissions::from_mode(0o755)).unwrap();
    }
}

impl Outcome {
    #[track_caller]
    pub fn succeeds(self) {
        assert_eq!(self.status, 0, "{self:#?}");
    }

    /// With nothing on standard error.
    #[track_caller]
    pub fn gives(self, status: i32, stdout: &str) {
        assert_eq!((self.status, &*self.stdout, &*self.stderr), (status, stdout, ""));
    }

    #[track_caller]
    pub fn says(self, status: i32, phrases: &[&str]) {
        assert_eq!(self.status, status, "{self:#?}");
        for phrase in phrases {
            assert!(self.stderr.contains(phrase), "{phrase:?} is missing from {self:#?}");
        }
        assert!(!self.stderr.contains('\x1b') && !self.stderr.contains("panicked"), "{self:#?}");
    }

    /// Stockade's own error.
    #[track_caller]
    pub fn refuses(self, phrases: &[&str]) {
        self.says(125, phrases);
    }
}

fn installation() -> Installation {
    Installation::find().unwrap()
}
