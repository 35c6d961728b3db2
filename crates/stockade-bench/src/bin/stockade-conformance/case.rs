//! One program, with a folder that keeps its inputs and its native result between runs.
//!
//! | file | meaning |
//! |---|---|
//! | `expected` | what the native build prints |
//! | `fails-natively` | why there is no such output |
//! | `failure` | the command of the last run and its messages, if it failed |

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::Result;
use stockade_bench::{Project, output_of};

/// Far above what a native run may take, since only a hang is a fault.
const SANDBOX_TIMEOUT: &str = "60s";
/// Stands for the output of a program that prints something else on each native run. Its status counts.
const VARYING_OUTPUT: &str = "(varies)\n";
const REFUSAL_STATUS: i32 = 125;

pub struct Case {
    pub name: String,
    pub folder: PathBuf,
    /// What follows `stockade run`, which starts in `folder`.
    pub arguments: Vec<String>,
    pub prepare: Box<Prepare>,
}

/// Puts the inputs into a folder. Returns the native output, or why there is none.
type Prepare = dyn Fn(&Project, &Path) -> Result<Result<String>> + Sync;

pub enum Outcome {
    Passed,
    FailsNatively,
    Refused(String),
    Wrong(String),
}

impl Case {
    pub fn has_failed(&self) -> bool {
        self.folder.join("failure").exists()
    }

    pub fn run(&self, project: &Project, settings: &crate::Settings) -> Result<Outcome> {
        let Some(expected) = self.expected_output(project)? else { return Ok(Outcome::FailsNatively) };
        // Some programs make temporary files, so this folder stands in for /tmp. It holds the cache too.
        let scratch = self.folder.join("scratch");
        fs::create_dir_all(scratch.join("tmp"))?;
        let mut command = project.stockade(&scratch.join("cache"));
        command.args([
            "run",
            &format!("-O{}", settings.level),
            "--timeout",
            SANDBOX_TIMEOUT,
            "--dir",
            "scratch/tmp::/tmp",
        ]);
        command.args(settings.is_checked.then_some("--checked"));
        let output = command.args(&self.arguments).current_dir(&self.folder).stdin(Stdio::null()).output()?;
        fs::remove_dir_all(scratch)?;

        let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        let failure = self.folder.join("failure");
        if output.status.success() && (stdout == expected || expected == VARYING_OUTPUT) {
            if failure.exists() {
                fs::remove_file(failure)?;
            }
            return Ok(Outcome::Passed);
        }
        fs::write(failure, format!("{command:?}\n{stderr}"))?;
        let message = stderr.lines().next().unwrap_or_default();
        Ok(match output.status.code() {
            Some(REFUSAL_STATUS) => Outcome::Refused(message.into()),
            Some(0) => Outcome::Wrong(format!("printed {stdout:?}, and natively {expected:?}")),
            _ => Outcome::Wrong(format!("{} {message}", output.status)),
        })
    }

    fn expected_output(&self, project: &Project) -> Result<Option<String>> {
        let (expected, fails_natively) = (self.folder.join("expected"), self.folder.join("fails-natively"));
        if !expected.exists() && !fails_natively.exists() {
            fs::create_dir_all(&self.folder)?;
            match (self.prepare)(project, &self.folder)? {
                Ok(output) => fs::write(&expected, output)?,
                Err(reason) => fs::write(fails_natively, format!("{reason:#}\n"))?,
            }
        }
        Ok(expected.exists().then(|| fs::read_to_string(expected)).transpose()?)
    }
}

/// Links a program with `clang`, runs it in `folder` for at most `timeout`, and returns what it prints.
pub fn native_output(clang: &mut Command, folder: &Path, timeout: &str) -> Result<String> {
    output_of(clang.args(["-lm", "-o", "native"]).current_dir(folder))?;
    let run = || output_of(Command::new("timeout").args([timeout, "./native"]).current_dir(folder));
    // Addresses change from run to run.
    let output = run().and_then(|first| {
        let varies = first.contains("0x") && run()? != first;
        Ok(if varies { VARYING_OUTPUT.to_owned() } else { first })
    });
    fs::remove_file(folder.join("native"))?;
    output
}
