//! Joins the logs of all threads into a profile, with times in nanoseconds and positions in words.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use stockade_image::CodeOffset;
use stockade_profile::Histogram;

use super::log::{Log, Totals};
use crate::Module;
use crate::profile::{Crossing, Event, Frame, Node, Profile, Samples, Stack, Timeline};

/// Tells the time from the processor's ticks.
#[derive(Clone, Copy)]
pub(super) struct Clock {
    first_tick: u64,
    duration: Duration,
    tick_ns: f64,
}

impl Clock {
    /// From two moments that both clocks have read.
    pub fn between((start, first_tick): (Instant, u64), (end, last_tick): (Instant, u64)) -> Self {
        let duration = end - start;
        Self {
            first_tick,
            duration,
            tick_ns: duration.as_nanos() as f64 / last_tick.saturating_sub(first_tick).max(1) as f64,
        }
    }

    fn span(self, ticks: u64) -> u64 {
        (ticks as f64 * self.tick_ns).round() as u64
    }

    fn time(self, tick: u64) -> u64 {
        self.span(tick.saturating_sub(self.first_tick))
    }
}

pub(super) fn summarise(logs: &[Log], clock: Clock, interval: Duration) -> Profile {
    let mut summary = Summary {
        clock,
        profile: Profile::default(),
        durations: Vec::new(),
        rows: BTreeMap::new(),
        nodes: FxHashMap::default(),
    };
    for (thread, log) in (1..).zip(logs) {
        summary.add(thread, log);
    }
    let Summary { mut profile, durations, .. } = summary;
    for (row, durations) in profile.crossings.iter_mut().zip(durations) {
        [row.median_ns, row.p99_ns] =
            [0.5, 0.99].map(|share| clock.span(durations.quantile(share)).min(row.max_ns));
    }
    profile.duration_ns = clock.duration.as_nanos() as u64;
    profile.samples = samples(logs, interval);
    profile
}

struct Summary {
    clock: Clock,
    profile: Profile,
    /// For each crossing.
    durations: Vec<Histogram>,
    rows: BTreeMap<(String, crate::profile::Direction), usize>,
    nodes: FxHashMap<(Option<usize>, usize, Option<String>), usize>,
}

impl Summary {
    fn add(&mut self, thread: u32, log: &Log) {
        let clock = self.clock;
        let (mut rows, mut nodes) = (vec![None; log.rows.len()], Vec::<Option<usize>>::new());
        for node in &log.nodes {
            let Totals { calls, ticks, own, conversion_ticks } = node.totals;
            if calls == 0 && ticks == 0 {
                nodes.push(None);
                continue;
            }
            let crossing = *rows[node.place.row as usize]
                .get_or_insert_with(|| self.add_row(&log.rows[node.place.row as usize]));
            let (total_ns, self_ns) = (clock.span(ticks), clock.span(own.ticks));
            let row = &mut self.profile.crossings[crossing];
            row.calls += calls;
            row.total_ns += total_ns;
            row.self_ns += self_ns;
            row.conversion_ns += clock.span(conversion_ticks);
            row.bytes_copied += own.bytes;

            let parent = node.place.parent.and_then(|parent| nodes[parent as usize]);
            let call_site =
                node.place.site.and_then(|(module, site)| describe_site(&log.modules[module], site));
            let tree = &mut self.profile.tree;
            let index = *self.nodes.entry((parent, crossing, call_site.clone())).or_insert_with(|| {
                tree.push(Node { parent, crossing, call_site, ..Node::default() });
                tree.len() - 1
            });
            tree[index].calls += calls;
            tree[index].total_ns += total_ns;
            tree[index].self_ns += self_ns;
            nodes.push(Some(index));
        }
        let Timeline { events, dropped } = &mut self.profile.timeline;
        *dropped += log.dropped_events;
        events.extend(log.events.iter().filter_map(|event| {
            let start_ns = clock.time(event.start);
            Some(Event {
                thread,
                crossing: rows[event.row as usize]?,
                start_ns,
                duration_ns: clock.time(event.end).saturating_sub(start_ns),
            })
        }));
    }

    fn add_row(&mut self, row: &super::log::Row) -> usize {
        let super::label::Name { text, direction, kind } = row.name.clone();
        let index = *self.rows.entry((text.clone(), direction)).or_insert_with(|| {
            self.profile.crossings.push(Crossing { name: text, direction, kind, ..Crossing::default() });
            self.durations.push(Histogram::default());
            self.durations.len() - 1
        });
        self.durations[index].merge(&row.durations);
        let longest = &mut self.profile.crossings[index].max_ns;
        *longest = self.clock.span(row.longest).max(*longest);
        index
    }
}

fn samples(logs: &[Log], interval: Duration) -> Samples {
    let mut frames = Vec::new();
    let (mut numbers, mut positions) = (FxHashMap::default(), FxHashMap::default());
    let mut number = |frame: Frame| {
        *numbers.entry(frame).or_insert_with_key(|frame| {
            frames.push(frame.clone());
            frames.len() - 1
        })
    };
    let mut stacks = BTreeMap::<Vec<usize>, u64>::new();
    for log in logs {
        for ((module, offsets), count) in &log.samples {
            let mut stack = Vec::new();
            for (module, &offset) in module.map(|index| &log.modules[index]).into_iter().cycle().zip(offsets)
            {
                let describe = || frames_at(module, offset).map(&mut number).collect::<Vec<_>>();
                stack
                    .extend_from_slice(positions.entry((module.inner.id(), offset)).or_insert_with(describe));
            }
            if stack.is_empty() {
                stack.push(number(Frame { function: "(not kept)".into(), location: None }));
            }
            stack.reverse();
            *stacks.entry(stack).or_default() += count;
        }
    }
    let stacks = stacks.into_iter().map(|(frames, count)| Stack { frames, count }).collect();
    Samples { interval_ns: interval.as_nanos() as u64, frames, stacks }
}

/// Innermost first.
fn frames_at(module: &Module, offset: CodeOffset) -> impl Iterator<Item = Frame> {
    module.debug_info().frames_at(offset).into_iter().map(|frame| Frame {
        function: frame.function,
        location: frame.location.map(|at| format!("{}:{}", at.file.display(), at.line)),
    })
}

fn describe_site(module: &Module, site: CodeOffset) -> Option<String> {
    let Frame { function, location } = frames_at(module, site).next()?;
    Some(location.map_or_else(|| function.clone(), |location| format!("{function} at {location}")))
}
