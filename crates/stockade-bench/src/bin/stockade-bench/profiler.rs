//! What the profiler adds to a crossing, and what sampling adds to a guest's own work.

use std::hint::black_box;
use std::time::Instant;

use anyhow::Result;
use stockade::{Isolate, Module, Profiler};
use stockade_bench::Project;

use crate::Settings;
use crate::statistics::Spread;

const CALLS: i32 = 200_000;
const CROSSING_ROUNDS: usize = 100;
const STEPS: u64 = 50_000_000;

pub fn names() -> Vec<&'static str> {
    vec!["recording", "sampling"]
}

pub fn run(project: &Project, rows: &[&str], settings: &Settings) -> Result<()> {
    let module = Module::load(project.root.join("bench/embedding/guest.c"))?;
    let mut isolate = Isolate::builder(&module).import("tick", |x: i32| x + 1).build()?;
    if rows.contains(&"recording") {
        println!("\n{:<20} {:>9} {:>9} {:>9}  target 30", "profiler, ns", "off", "on", "added");
        let add = isolate.export::<(i32, i32), i32>("add")?;
        compare_crossings("call in", || (0..CALLS).try_fold(0, |x, _| add.call(&mut isolate, (x, 1))))?;
        let call_out = isolate.export::<(i32,), i32>("call_out")?;
        compare_crossings("call out", || call_out.call(&mut isolate, (CALLS,)))?;
        // SAFETY: every x86-64 processor has this instruction, and it changes nothing.
        let read_clock = || black_box(unsafe { std::arch::x86_64::_rdtsc() });
        let floor = (0..CROSSING_ROUNDS).map(|_| seconds(|| Ok((0..2 * CALLS).fold(0, |_, _| read_clock()))));
        println!("{:<40} {:>9.1}", "two clock reads", per_call(floor.collect::<Result<_>>()?));
    }
    if rows.contains(&"sampling") {
        let compute = isolate.export::<(u64,), u64>("compute")?;
        let mut ratios = Vec::new();
        for _ in 0..settings.rounds * 5 {
            let [off, on] = off_and_on(|| compute.call(&mut isolate, (STEPS,)))?;
            ratios.push(on / off);
        }
        let Spread { lowest, median, highest } = Spread::of(ratios.into_iter());
        println!("\nsampling at 1 kHz, over none: {median:.3} ({lowest:.2}-{highest:.2})  target 1.03");
    }
    Ok(())
}

fn compare_crossings(title: &str, mut cross: impl FnMut() -> stockade::Result<i32>) -> Result<()> {
    let rounds = (0..CROSSING_ROUNDS).map(|_| off_and_on(&mut cross)).collect::<Result<Vec<_>>>()?;
    let [off, on] = [0, 1].map(|side| per_call(rounds.iter().map(|round| round[side]).collect()));
    println!("{title:<20} {off:>9.1} {on:>9.1} {:>9.1}", on - off);
    Ok(())
}

fn off_and_on<T>(mut work: impl FnMut() -> stockade::Result<T>) -> Result<[f64; 2]> {
    let off = seconds(&mut work)?;
    let _profiler = Profiler::start()?;
    Ok([off, seconds(work)?])
}

fn seconds<T>(work: impl FnOnce() -> stockade::Result<T>) -> Result<f64> {
    let start = Instant::now();
    black_box(work()?);
    Ok(start.elapsed().as_secs_f64())
}

/// Of the best round, in nanoseconds.
fn per_call(rounds: Vec<f64>) -> f64 {
    Spread::of(rounds.into_iter()).lowest * 1e9 / f64::from(CALLS)
}
