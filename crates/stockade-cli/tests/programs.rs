//! Runs every program under `tests/programs` through the `stockade` command. The README there lists the
//! directives that steer it.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Output};
use std::sync::Arc;

use libtest_mimic::{Arguments, Failed, Trial};
use stockade_image::processor;
use stockade_toolchain::Installation;

/// Only a hang takes this long.
const PATIENCE: &str = "300s";

fn main() -> ExitCode {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/programs");
    let is_blessing = std::env::var_os("STOCKADE_BLESS").is_some();
    let mut trials = Vec::new();
    for path in sources(&root) {
        let name = path.strip_prefix(&root).unwrap().display().to_string();
        let program = match Program::read(&path) {
            Ok(program) => Arc::new(program),
            Err(error) => {
                trials.push(Trial::test(name, || Err(error)));
                continue;
            }
        };
        let is_ignored = !program.required_features.iter().all(|feature| processor::host_has(feature));
        for route in program.routes(is_blessing) {
            let program = Arc::clone(&program);
            let trial = Trial::test(format!("{name}::{}", route.name()), move || program.test(route));
            trials.push(trial.with_ignored_flag(is_ignored));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn sources(folder: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() && !path.ends_with("parts") {
            found.extend(sources(&path));
        } else if matches!(extension(&path), "c" | "cpp" | "rs" | "ll") {
            found.push(path);
        }
    }
    found.sort();
    found
}

fn extension(path: &Path) -> &str {
    path.extension().and_then(|extension| extension.to_str()).unwrap_or_default()
}

/// One way from a source to a running program.
#[derive(Clone, Copy)]
enum Route {
    Source {
        level: u8,
    },
    PlainBitcode,
    /// Records the expected output.
    Native,
}

impl Route {
    fn name(self) -> String {
        match self {
            Self::Source { level } => format!("O{level}"),
            Self::PlainBitcode => "bitcode".into(),
            Self::Native => "native".into(),
        }
    }
}

#[derive(Default)]
struct Program {
    path: PathBuf,
    linked: Vec<PathBuf>,
    flags: Vec<String>,
    options: Vec<String>,
    arguments: Vec<String>,
    stdin: String,
    status: i32,
    stderr: Vec<String>,
    levels: Vec<u8>,
    required_features: Vec<String>,
    also_from_bitcode: bool,
    is_sandbox_only: bool,
}

impl Program {
    fn read(path: &Path) -> Result<Self, Failed> {
        let mut program = Self { path: path.to_owned(), levels: vec![2], ..Self::default() };
        if matches!(extension(path), "c" | "cpp") {
            program.flags.extend(["-Wall", "-Werror"].map(String::from));
        }
        for line in fs::read_to_string(path)?.lines() {
            let Some(directive) = line.strip_prefix("//@").or_else(|| line.strip_prefix(";@")) else {
                continue;
            };
            let (key, value) = directive.split_once(':').unwrap_or((directive, ""));
            let value = value.trim();
            let words = value.split_whitespace().map(String::from);
            match key.trim() {
                "link" => program.linked.push(path.with_file_name(value)),
                "flags" => program.flags.extend(words),
                "options" => program.options.extend(words),
                "arguments" => program.arguments.extend(words),
                "stdin" => program.stdin.extend([value, "\n"]),
                "status" => program.status = value.parse()?,
                "stderr" => program.stderr.push(value.into()),
                "levels" => program.levels = words.map(|word| word.parse()).collect::<Result<_, _>>()?,
                "requires" if processor::FEATURES.contains(&value) => {
                    program.required_features.push(value.into())
                }
                "bitcode" => program.also_from_bitcode = true,
                "sandbox-only" => program.is_sandbox_only = true,
                _ => return Err(format!("unknown directive: {line}").into()),
            }
        }
        Ok(program)
    }

    fn routes(&self, is_blessing: bool) -> Vec<Route> {
        if is_blessing {
            return if self.is_sandbox_only { Vec::new() } else { vec![Route::Native] };
        }
        let from_source = self.levels.iter().map(|&level| Route::Source { level });
        from_source.chain(self.also_from_bitcode.then_some(Route::PlainBitcode)).collect()
    }

    fn test(&self, route: Route) -> Result<(), Failed> {
        let scratch = tempfile::tempdir()?;
        let scratch = scratch.path();
        let mut command = Command::new("timeout");
        command.args(["--signal=KILL", PATIENCE]);
        let (inputs, flags) = match route {
            Route::Source { level } => {
                let sources = std::iter::once(&self.path).chain(&self.linked).cloned().collect();
                (sources, [&[format!("-O{level}")], &self.flags[..]].concat())
            }
            Route::PlainBitcode => (self.build_bitcode(scratch)?, Vec::new()),
            Route::Native => return self.bless(command, scratch),
        };
        command.args([env!("CARGO_BIN_EXE_stockade"), "run"]).args(flags).args(&self.options);
        for input in &inputs[1..] {
            command.arg("--extra-module").arg(input);
        }
        command.arg(&inputs[0]).env("STOCKADE_CACHE", scratch.join("cache"));
        self.check(&self.run(command, scratch)?)
    }

    fn run(&self, mut command: Command, scratch: &Path) -> Result<Output, Failed> {
        let (folder, stdin) = (scratch.join("work"), scratch.join("stdin"));
        fs::create_dir(&folder)?;
        fs::write(&stdin, &self.stdin)?;
        Ok(command.args(&self.arguments).current_dir(folder).stdin(fs::File::open(stdin)?).output()?)
    }

    fn check(&self, output: &Output) -> Result<(), Failed> {
        let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        let expected = fs::read_to_string(self.path.with_extension("out")).unwrap_or_default();
        let mut faults = Vec::new();
        // Death by a signal never passes: it would be the host's.
        if output.status.code() != Some(self.status) {
            faults.push(format!("expected status {}, got {}", self.status, output.status));
        }
        if stdout != expected {
            let same = stdout.lines().zip(expected.lines()).take_while(|(got, wanted)| got == wanted).count();
            let (got, wanted) = (stdout.lines().nth(same), expected.lines().nth(same));
            faults.push(format!(
                "stdout differs at line {}:\n  expected {wanted:?}\n  got      {got:?}",
                same + 1
            ));
        }
        if self.stderr.is_empty() && !stderr.is_empty() {
            faults.push("expected nothing on stderr".into());
        }
        let missing = self.stderr.iter().filter(|text| !stderr.contains(text.as_str()));
        faults.extend(missing.map(|text| format!("expected {text:?} on stderr")));
        if faults.is_empty() {
            Ok(())
        } else {
            Err(format!("{}\nstderr: {stderr}", faults.join("\n")).into())
        }
    }

    fn bless(&self, mut command: Command, scratch: &Path) -> Result<(), Failed> {
        let executable = scratch.join("native");
        let mut compiler = self.plain_compiler()?;
        compiler.arg(&self.path).args(&self.linked).arg("-o").arg(&executable);
        match extension(&self.path) {
            "rs" => &mut compiler,
            // The system's shared libc++ may be older than these headers.
            "cpp" => compiler.args(["-static-libstdc++", "-l:libc++abi.a"]),
            _ => compiler.args(["-lm", "-latomic"]),
        };
        succeed(&mut compiler)?;
        command.arg(executable);
        let Output { status, stdout, stderr } = self.run(command, scratch)?;
        if status.code().or(status.signal().map(|signal| 128 + signal)) != Some(self.status) {
            return Err(
                format!("the native build gave {status}: {}", String::from_utf8_lossy(&stderr)).into()
            );
        }
        let expected = self.path.with_extension("out");
        if !stdout.is_empty() || expected.exists() {
            fs::write(expected, stdout)?;
        }
        Ok(())
    }

    fn build_bitcode(&self, scratch: &Path) -> Result<Vec<PathBuf>, Failed> {
        let emit = if extension(&self.path) == "rs" {
            ["-Clto=fat", "--emit=llvm-bc"]
        } else {
            ["-c", "-emit-llvm"]
        };
        let build = |(index, source)| {
            let bitcode = scratch.join(format!("{index}.bc"));
            succeed(self.plain_compiler()?.args(emit).arg(source).arg("-o").arg(&bitcode)).map(|()| bitcode)
        };
        std::iter::once(&self.path).chain(&self.linked).enumerate().map(build).collect()
    }

    /// The compiler as a user would run it, with the system's headers.
    fn plain_compiler(&self) -> Result<Command, Failed> {
        let installation = Installation::find()?;
        let (tool, flags): (_, &[_]) = match extension(&self.path) {
            "rs" => (installation.rust_tool("rustc")?, &["-O", "--edition=2024"]),
            "cpp" => (installation.llvm_tool("clang++")?, &["-O2", "-stdlib=libc++"]),
            _ => (installation.llvm_tool("clang")?, &["-O2"]),
        };
        let mut command = Command::new(tool);
        command.args(flags).args(&self.flags);
        Ok(command)
    }
}

fn succeed(command: &mut Command) -> Result<(), Failed> {
    let output = command.output()?;
    let failure = || format!("{command:?} failed: {}", String::from_utf8_lossy(&output.stderr)).into();
    output.status.success().then_some(()).ok_or_else(failure)
}
