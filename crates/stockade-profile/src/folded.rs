//! Sampled stacks as flame-graph tools read them: `outer;inner COUNT` on each line.

use std::collections::BTreeMap;

use crate::Samples;
use crate::units::name;

pub fn render(samples: &Samples) -> String {
    // A semicolon in a name, as in Rust's `[u8; 4]`, would split its frame in two.
    let names: Vec<_> = samples.frames.iter().map(|frame| name(&frame.function).replace(';', ":")).collect();
    let mut counts = BTreeMap::<String, u64>::new();
    for stack in samples.stacks.iter().filter(|stack| !stack.frames.is_empty()) {
        let frames: Vec<_> =
            stack.frames.iter().filter_map(|&index| names.get(index).map(String::as_str)).collect();
        *counts.entry(frames.join(";")).or_default() += stack.count;
    }
    counts.into_iter().map(|(stack, count)| format!("{stack} {count}\n")).collect()
}
