//! Runs GCC's torture tests and Csmith's random programs in the sandbox, and compares each with a native
//! build. Everything that it unpacks, generates or learns stays in `target/conformance`.

mod case;
mod csmith;
mod torture;

use std::fs;
use std::num::NonZero;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Mutex;

use anyhow::{Context, Result, bail, ensure};
use case::{Case, Outcome};
use lexopt::prelude::*;
use stockade_bench::Project;

const USAGE: &str = "\
usage: stockade-conformance [OPTIONS] [TEXT]...    runs the cases whose names hold any TEXT, or all
  --failed     only those that failed when they last ran
  --sample N   only N of each suite, evenly spaced
  --level N    the optimisation level (default 2)
  --checked    in checked mode; only Csmith, unless a TEXT is given, as many torture tests have memory bugs
  --seed N     the first Csmith seed (default: chosen by the first run, then kept)
  --jobs N     how many run at once";

struct Suite {
    name: &'static str,
    /// The least share of the natively passing programs that must pass. The rest must be refusals.
    required_share: f64,
    cases: fn(&Path, &Settings) -> Result<Vec<Case>>,
}

const SUITES: [Suite; 2] = [
    Suite { name: "torture", required_share: 0.99, cases: torture::cases },
    Suite { name: "csmith", required_share: 1.0, cases: csmith::cases },
];

struct Settings {
    filters: Vec<String>,
    only_failed: bool,
    sample: Option<NonZero<usize>>,
    level: u8,
    is_checked: bool,
    seed: Option<u64>,
    jobs: NonZero<usize>,
}

fn main() -> Result<ExitCode> {
    let settings = parse_arguments()?;
    let project = Project::find()?;
    let (mut is_clean, mut total) = (true, 0);
    for suite in SUITES {
        let folder = project.root.join("target/conformance").join(suite.name);
        fs::create_dir_all(&folder)?;
        let mut cases = (suite.cases)(&folder, &settings)?;
        let is_named = |case: &Case| settings.filters.iter().any(|filter| case.name.contains(filter));
        cases.retain(|case| {
            (settings.filters.is_empty() || is_named(case)) && (!settings.only_failed || case.has_failed())
        });
        let stride = settings.sample.map_or(1, |sample| cases.len().div_ceil(sample.get()).max(1));
        let cases: Vec<_> = cases.into_iter().step_by(stride).collect();
        total += cases.len();
        if !cases.is_empty() {
            is_clean &= summarise(&suite, &run_all(&project, &cases, &settings)?);
        }
    }
    ensure!(total > 0 || settings.only_failed, "no case has such a name");
    Ok(if is_clean { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn parse_arguments() -> Result<Settings> {
    let jobs = std::thread::available_parallelism()?;
    let mut settings = Settings {
        filters: Vec::new(),
        only_failed: false,
        sample: None,
        level: 2,
        is_checked: false,
        seed: None,
        jobs,
    };
    let mut parser = lexopt::Parser::from_env();
    while let Some(argument) = parser.next()? {
        match argument {
            Long("failed") => settings.only_failed = true,
            Long("sample") => settings.sample = Some(parser.value()?.parse()?),
            Long("level") => settings.level = parser.value()?.parse()?,
            Long("checked") => settings.is_checked = true,
            Long("seed") => settings.seed = Some(parser.value()?.parse()?),
            Long("jobs") => settings.jobs = parser.value()?.parse()?,
            Long("help") => {
                println!("{USAGE}");
                std::process::exit(0);
            }
            Value(filter) => settings.filters.push(filter.string()?),
            _ => bail!("{}\n{USAGE}", argument.unexpected()),
        }
    }
    ensure!(settings.level <= 3, "--level takes 0 to 3");
    if settings.is_checked && settings.filters.is_empty() {
        settings.filters.push("csmith/".into());
    }
    Ok(settings)
}

/// Prints each failure as it comes.
fn run_all(project: &Project, cases: &[Case], settings: &Settings) -> Result<Vec<Outcome>> {
    let queue = Mutex::new(cases.iter().enumerate());
    let work = || {
        let mut outcomes = Vec::new();
        while let Some((index, case)) = queue.lock().ok().and_then(|mut queue| queue.next()) {
            if index > 0 && index % 200 == 0 {
                eprintln!("{index} of {} started", cases.len());
            }
            let outcome = case.run(project, settings).with_context(|| case.name.clone())?;
            match &outcome {
                Outcome::Refused(message) => println!("refusal       {}: {message}", case.name),
                Outcome::Wrong(message) => println!("WRONG RESULT  {}: {message}", case.name),
                Outcome::Passed | Outcome::FailsNatively => {}
            }
            outcomes.push(outcome);
        }
        anyhow::Ok(outcomes)
    };
    std::thread::scope(|scope| {
        let workers: Vec<_> = (0..settings.jobs.get()).map(|_| scope.spawn(work)).collect();
        let mut outcomes = Vec::new();
        for worker in workers {
            outcomes.extend(worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        }
        Ok(outcomes)
    })
}

/// Returns whether the suite meets its target.
fn summarise(suite: &Suite, outcomes: &[Outcome]) -> bool {
    let count = |matches: fn(&&Outcome) -> bool| outcomes.iter().filter(matches).count();
    let passed = count(|outcome| matches!(outcome, Outcome::Passed));
    let refused = count(|outcome| matches!(outcome, Outcome::Refused(_)));
    let wrong = count(|outcome| matches!(outcome, Outcome::Wrong(_)));
    let judged = passed + refused + wrong;
    let share = passed as f64 / judged.max(1) as f64;
    println!(
        "{}: {passed} of {judged} pass ({:.2}%), {refused} refused, {wrong} wrong; {} more fail natively",
        suite.name,
        100.0 * share,
        outcomes.len() - judged
    );
    wrong == 0 && share >= suite.required_share
}
