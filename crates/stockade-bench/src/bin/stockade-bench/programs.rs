//! Whole programs under `stockade run`, beside native builds.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use stockade_bench::Project;

use crate::Settings;
use crate::process::{Run, measure};
use crate::statistics::{Spread, geometric_mean};
use crate::workloads::{GROUPS, Group, Variant, Workload};

/// The target for peak memory is this factor times native's, plus the allowance.
const MEMORY_FACTOR: f64 = 1.25;
const MEMORY_ALLOWANCE_MEBIBYTES: f64 = 8.0;

pub fn names() -> Vec<&'static str> {
    GROUPS.iter().flat_map(|group| group.workloads).map(Workload::name).collect()
}

pub fn run(project: &Project, names: &[&str], settings: &Settings) -> Result<()> {
    let folder = project.root.join("target/bench");
    fs::create_dir_all(&folder)?;
    let mut failures = 0;
    for group in GROUPS {
        let workloads: Vec<_> =
            group.workloads.iter().filter(|workload| names.contains(&workload.name())).collect();
        if workloads.is_empty() {
            continue;
        }
        println!(
            "\n{:<20} {:>9} {:>10} {:>6} {:>11} {:>11} {:>12}",
            group.title, "native s", "stockade s", "ratio", "range", "native MiB", "stockade MiB"
        );
        let mut ratios = Vec::new();
        for workload in &workloads {
            match compare(project, workload, &folder, settings.rounds, Variant::Plain) {
                Ok(rounds) => ratios.push(print_row(group, workload, &rounds)),
                Err(error) => {
                    println!("{:<20} FAILED: {error:#}", workload.name());
                    failures += 1;
                }
            }
        }
        if ratios.len() == group.workloads.len() {
            let mean = geometric_mean(&ratios);
            let verdict = if mean <= group.highest_mean { "within" } else { "ABOVE" };
            println!(
                "{:<41} {mean:>6.2}  {verdict} the target of {:.2}",
                "geometric mean", group.highest_mean
            );
        }
    }
    ensure!(failures == 0, "{failures} of the workloads failed");
    Ok(())
}

/// A native run and a sandboxed one, close together in time.
pub struct Round {
    pub native: Run,
    pub sandboxed: Run,
}

pub fn compare(
    project: &Project,
    workload: &Workload,
    folder: &Path,
    count: usize,
    variant: Variant,
) -> Result<Vec<Round>> {
    let mut native = Command::new(workload.build_native(project, folder, variant).context("native build")?);
    let mut sandboxed = project.stockade(&folder.join("cache"));
    sandboxed.args(["run", "--dir", "."]).arg(workload.build_image(project, folder, variant)?);

    let scratch = folder.join("scratch");
    if scratch.exists() {
        fs::remove_dir_all(&scratch)?;
    }
    fs::create_dir(&scratch)?;
    native.current_dir(&scratch);
    sandboxed.current_dir(&scratch);

    let mut rounds = Vec::new();
    for index in 0..=count {
        // The sides take turns to go first. Fields are evaluated in the order written.
        let round = if index % 2 == 0 {
            Round { native: measure(&mut native)?, sandboxed: measure(&mut sandboxed)? }
        } else {
            Round { sandboxed: measure(&mut sandboxed)?, native: measure(&mut native)? }
        };
        let (expected, got) = (&round.native.output, &round.sandboxed.output);
        ensure!(got == expected, "it printed {got:?}, and natively {expected:?}");
        rounds.push(round);
    }
    // The first round only warms the caches.
    Ok(rounds.split_off(1))
}

/// Returns the ratio of the times.
fn print_row(group: &Group, workload: &Workload, rounds: &[Round]) -> f64 {
    let spread = |value: fn(&Round) -> f64| Spread::of(rounds.iter().map(value));
    let ratio = spread(|round| round.sandboxed.seconds / round.native.seconds);
    let native_memory = spread(|round| round.native.peak_mebibytes).highest;
    let sandboxed_memory = spread(|round| round.sandboxed.peak_mebibytes).highest;
    print!(
        "{:<20} {:>9.3} {:>10.3} {:>6.2} {:>11} {native_memory:>11.1} {sandboxed_memory:>12.1}",
        workload.name(),
        spread(|round| round.native.seconds).median,
        spread(|round| round.sandboxed.seconds).median,
        ratio.median,
        format!("{:.2}-{:.2}", ratio.lowest, ratio.highest),
    );
    if ratio.median > group.highest_single {
        print!("  time ABOVE {:.2}", group.highest_single);
    }
    let memory_target = native_memory * MEMORY_FACTOR + MEMORY_ALLOWANCE_MEBIBYTES;
    if sandboxed_memory > memory_target {
        print!("  memory ABOVE {memory_target:.1}");
    }
    println!();
    ratio.median
}
