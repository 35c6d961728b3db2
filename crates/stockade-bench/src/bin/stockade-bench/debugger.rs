//! A debug image beside native `-O0`, and a conditional breakpoint beside gdb.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use stockade_bench::Project;

use crate::Settings;
use crate::process::measure;
use crate::programs::compare;
use crate::statistics::Spread;
use crate::workloads::{GROUPS, Variant, Workload};

const BREAKPOINT: &str = "breakpoint";
const IMAGE_TARGET: f64 = 2.0;
const BREAKPOINT_TARGET: f64 = 0.1;
/// Unoptimised programs and gdb take seconds for each.
const MAX_ROUNDS: usize = 3;
const CALLS: Workload = Workload::alone("calls.c");
const PASSES: Workload = Workload::alone("passes.c");

pub fn names() -> Vec<&'static str> {
    vec![
        "debug-calls",
        "debug-kernels",
        "debug-lua",
        "debug-zlib",
        "debug-containers",
        "debug-collections",
        BREAKPOINT,
    ]
}

pub fn run(project: &Project, names: &[&str], settings: &Settings) -> Result<()> {
    let (folder, rounds) = (project.root.join("target/bench"), settings.rounds.min(MAX_ROUNDS));
    fs::create_dir_all(&folder)?;
    println!("\n{:<20} {:>9} {:>10} {:>6} {:>13}", "Debugger", "peer s", "stockade s", "ratio", "range");
    for workload in GROUPS.iter().flat_map(|group| group.workloads).chain([&CALLS]) {
        let name = format!("debug-{}", workload.name());
        if names.contains(&name.as_str()) {
            let runs = compare(project, workload, &folder, rounds, Variant::Debug)?;
            let times: Vec<_> =
                runs.iter().map(|round| [round.native.seconds, round.sandboxed.seconds]).collect();
            print_row(&name, "native -O0", &times, IMAGE_TARGET);
        }
    }
    if names.contains(&BREAKPOINT) {
        print_row(BREAKPOINT, "gdb", &time_breakpoints(project, &folder, rounds)?, BREAKPOINT_TARGET);
    }
    Ok(())
}

/// Each time covers the debugger's whole run, from its start to its end.
fn time_breakpoints(project: &Project, folder: &Path, rounds: usize) -> Result<Vec<[f64; 2]>> {
    let script = ["--batch", "--ex", "break visit if round == 100000", "--ex", "run", "--ex", "print total"];
    let (mut gdb, mut stockade) = (Command::new("gdb"), project.stockade(&folder.join("cache")));
    gdb.arg("--nx").args(script).arg(PASSES.build_native(project, folder, Variant::Debug)?);
    stockade.arg("debug").args(script).arg(PASSES.build_image(project, folder, Variant::Debug)?);
    let time = |debugger: &mut Command| {
        let run = measure(debugger)?;
        ensure!(run.output.contains("$1 = 4999950000"), "the debugger printed {:?}", run.output);
        Ok(run.seconds)
    };
    (0..rounds).map(|_| Ok([time(&mut gdb)?, time(&mut stockade)?])).collect()
}

/// Each pair has the peer's time first.
fn print_row(name: &str, peer: &str, times: &[[f64; 2]], target: f64) {
    let [theirs, ours] = [0, 1].map(|side| Spread::of(times.iter().map(|pair| pair[side])).median);
    let ratio = Spread::of(times.iter().map(|[theirs, ours]| ours / theirs));
    let verdict = if ratio.median <= target { "within" } else { "ABOVE" };
    let range = format!("{:.3}-{:.3}", ratio.lowest, ratio.highest);
    println!(
        "{name:<20} {theirs:>9.3} {ours:>10.3} {:>6.3} {range:>13}  {verdict} {target} of {peer}",
        ratio.median
    );
}
