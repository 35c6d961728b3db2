//! Measures Stockade beside its peers, in one run. `docs/performance.md` describes the method.

mod checked;
mod debugger;
mod embedding;
mod node;
mod process;
mod profiler;
mod programs;
mod python;
mod statistics;
mod workloads;

use anyhow::{Result, bail, ensure};
use lexopt::prelude::*;
use stockade_bench::Project;

const USAGE: &str = "usage: stockade-bench [--rounds N] [SECTION | WORKLOAD]...";

/// A part of the report. It measures and prints those of its rows that the settings select.
struct Section {
    name: &'static str,
    rows: fn() -> Vec<&'static str>,
    run: fn(&Project, &[&str], &Settings) -> Result<()>,
}

const SECTIONS: &[Section] = &[
    Section { name: "programs", rows: programs::names, run: programs::run },
    Section { name: "checked", rows: checked::names, run: checked::run },
    Section { name: "embedding", rows: embedding::names, run: embedding::run },
    Section { name: "debugger", rows: debugger::names, run: debugger::run },
    Section { name: "profiler", rows: profiler::names, run: profiler::run },
    Section { name: "node", rows: node::names, run: node::run },
    Section { name: "python", rows: python::names, run: python::run },
];

struct Settings {
    /// How often each side of a comparison is timed.
    rounds: usize,
}

fn main() -> Result<()> {
    let mut settings = Settings { rounds: 7 };
    let mut selected = Vec::new();
    let mut parser = lexopt::Parser::from_env();
    while let Some(argument) = parser.next()? {
        match argument {
            Long("rounds") => settings.rounds = parser.value()?.parse::<std::num::NonZero<usize>>()?.get(),
            Value(name) => selected.push(name.string()?),
            _ => bail!("{}\n{USAGE}", argument.unexpected()),
        }
    }
    let known: Vec<_> =
        SECTIONS.iter().flat_map(|section| [vec![section.name], (section.rows)()].concat()).collect();
    for name in &selected {
        ensure!(known.contains(&name.as_str()), "nothing is named {name}; choose from {}", known.join(", "));
    }

    let project = Project::find()?;
    println!("{}", describe_machine()?);
    let is_selected = |name: &str| selected.is_empty() || selected.iter().any(|selected| selected == name);
    for section in SECTIONS {
        let mut rows = (section.rows)();
        rows.retain(|row| is_selected(section.name) || is_selected(row));
        if !rows.is_empty() {
            (section.run)(&project, &rows, &settings)?;
        }
    }
    Ok(())
}

fn describe_machine() -> Result<String> {
    let processors = std::fs::read_to_string("/proc/cpuinfo")?;
    let model = processors.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    let load = std::fs::read_to_string("/proc/loadavg")?;
    Ok(format!(
        "{}, {} cores, load {} at the start",
        model.map_or("an unknown processor", |(_, model)| model),
        std::thread::available_parallelism()?,
        load.split(' ').next().unwrap_or_default()
    ))
}
