//! The workloads under `--checked`, beside native builds and AddressSanitizer; and both checkers' scores on
//! the table of bugs.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use stockade_bench::{Project, output_of};

use crate::Settings;
use crate::process::{Run, measure};
use crate::statistics::{Spread, geometric_mean};
use crate::workloads::{GROUPS, Variant, Workload};

const HIGHEST_MEAN: f64 = 1.6;
const HIGHEST_SINGLE: f64 = 2.5;
/// Over the unchecked guest's.
const HIGHEST_MEMORY: f64 = 1.5;

const BUGS: &str = "checked-bugs";
const FINDINGS: [&str; 4] =
    ["stockade: read of", "stockade: write of", "stockade: free of", "stockade: double free of"];
const ROW_PREFIX: &str = "checked-";
/// Leaks are no part of either comparison.
const SANITIZER_OPTIONS: (&str, &str) = ("ASAN_OPTIONS", "detect_leaks=0:symbolize=0");

pub fn names() -> Vec<&'static str> {
    let workloads = GROUPS.iter().flat_map(|group| group.workloads);
    workloads.map(|workload| &*format!("{ROW_PREFIX}{}", workload.name()).leak()).chain([BUGS]).collect()
}

pub fn run(project: &Project, names: &[&str], settings: &Settings) -> Result<()> {
    let folder = project.root.join("target/bench");
    fs::create_dir_all(folder.join("scratch"))?;
    let is_named =
        |workload: &&Workload| names.iter().any(|name| name[ROW_PREFIX.len()..] == *workload.name());
    for group in GROUPS {
        let workloads: Vec<_> = group.workloads.iter().filter(is_named).collect();
        if workloads.is_empty() {
            continue;
        }
        println!(
            "\n{:<30} {:>9} {:>8} {:>11} {:>6} {:>14} {:>12}",
            format!("Checked: {}", group.title),
            "native s",
            "checked",
            "range",
            "ASan",
            "unchecked MiB",
            "checked MiB"
        );
        let rows = workloads.iter().map(|workload| compare(project, workload, &folder, settings));
        let (checked, sanitized): (Vec<_>, Vec<_>) = rows.collect::<Result<_>>()?;
        if checked.len() == group.workloads.len() {
            let mean = geometric_mean(&checked);
            let verdict = if mean <= HIGHEST_MEAN { "within" } else { "ABOVE" };
            let sanitized = geometric_mean(&sanitized);
            println!(
                "{:<40} {mean:>8.2} {sanitized:>18.2}  {verdict} the target of {HIGHEST_MEAN}",
                "geometric mean"
            );
        }
    }
    if names.contains(&BUGS) { score_bugs(project, &folder) } else { Ok(()) }
}

/// Prints a row, and returns the ratios of the checked guest and of AddressSanitizer.
fn compare(project: &Project, workload: &Workload, folder: &Path, settings: &Settings) -> Result<(f64, f64)> {
    let native = |variant| anyhow::Ok(Command::new(workload.build_native(project, folder, variant)?));
    let guest = |variant| {
        let mut command = project.stockade(&folder.join("cache"));
        command.args(["run", "--dir", "."]).arg(workload.build_image(project, folder, variant)?);
        anyhow::Ok(command)
    };
    let mut sides = [
        native(Variant::Plain)?,
        guest(Variant::Checked)?,
        native(Variant::Checked)?,
        guest(Variant::Plain)?,
    ];
    for side in &mut sides {
        side.current_dir(folder.join("scratch")).env(SANITIZER_OPTIONS.0, SANITIZER_OPTIONS.1);
    }
    let [timed @ .., unchecked] = &mut sides;
    let unchecked = measure(unchecked)?;
    let mut runs: [Vec<Run>; 3] = Default::default();
    for round in 0..=settings.rounds {
        // The sides take turns to go first, and the first round only warms the caches.
        for side in (0..timed.len()).map(|turn| (turn + round) % 3) {
            let run = measure(&mut timed[side])?;
            ensure!(run.output == unchecked.output, "{:?} printed {:?}", timed[side], run.output);
            runs[side].extend((round > 0).then_some(run));
        }
    }
    let [native, checked, sanitized] = &runs;
    let ratio =
        |runs: &[Run]| Spread::of(runs.iter().zip(native).map(|(run, native)| run.seconds / native.seconds));
    let memory = Spread::of(checked.iter().map(|run| run.peak_mebibytes)).highest;
    let (checked, sanitized) = (ratio(checked), ratio(sanitized).median);
    println!(
        "{:<30} {:>9.3} {:>8.2} {:>11} {sanitized:>6.2} {:>14.1} {memory:>12.1}{}{}",
        workload.name(),
        Spread::of(native.iter().map(|run| run.seconds)).median,
        checked.median,
        format!("{:.2}-{:.2}", checked.lowest, checked.highest),
        unchecked.peak_mebibytes,
        if checked.median > HIGHEST_SINGLE { "  time ABOVE its target" } else { "" },
        if memory > HIGHEST_MEMORY * unchecked.peak_mebibytes { "  memory ABOVE its target" } else { "" },
    );
    Ok((checked.median, sanitized))
}

fn score_bugs(project: &Project, folder: &Path) -> Result<()> {
    println!("\n{:<30} {:>9} {:>8} {:>6}  missed by ASan", "Checked: bugs caught", "bugs", "checked", "ASan");
    let (image, executable) = (folder.join("bugs.stk"), folder.join("bugs"));
    for file in ["bugs.c", "bugs.cpp", "bugs.rs"] {
        for level in [0, 2] {
            let source = project.root.join("tests/checked").join(file);
            let standard = file.ends_with(".cpp").then_some("-std=c++20");
            let stockade = || project.stockade(&folder.join("cache"));
            let mut build = stockade();
            build.args(["build", "--checked", &format!("-O{level}")]).args(standard);
            output_of(build.arg("-o").arg(&image).arg(&source))?;

            let mut native = crate::workloads::native_compiler(project, file, level, Variant::Checked)?;
            native.args((!file.ends_with(".rs")).then_some("-w")).args(standard);
            output_of(native.arg("-o").arg(&executable).arg(&source))?;

            let names = output_of(stockade().arg("run").arg(&image))?;
            let (mut caught, mut missed) = (0, Vec::new());
            for name in names.lines() {
                // A plain crash is no diagnosis.
                let finding = report(stockade().arg("run").arg(&image), name)?;
                caught += usize::from(FINDINGS.iter().any(|start| finding.starts_with(start)));
                // A bug that is missed may hang.
                let sanitized = report(Command::new("timeout").arg("5s").arg(&executable), name)?;
                if !sanitized.contains("ERROR: AddressSanitizer")
                    || sanitized.contains("AddressSanitizer: SEGV")
                {
                    missed.push(name);
                }
            }
            let (count, title) = (names.lines().count(), format!("{file} -O{level}"));
            println!("{title:<30} {count:>9} {caught:>8} {:>6}  {}", count - missed.len(), missed.join(" "));
        }
    }
    Ok(())
}

/// What a program says on standard error when it runs one bug.
fn report(program: &mut Command, name: &str) -> Result<String> {
    program.args([name, "bug"]).env(SANITIZER_OPTIONS.0, SANITIZER_OPTIONS.1).stdin(Stdio::null());
    Ok(String::from_utf8_lossy(&program.output()?.stderr).into_owned())
}
