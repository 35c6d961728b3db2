// Hash maps, B-trees, sorting, formatting, parsing and a search through a grid.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, HashMap};
use std::fmt::Write;

const SIDE: usize = 1200;

fn shortest_path(costs: &[u8]) -> u32 {
    let mut best = vec![u32::MAX; costs.len()];
    let mut frontier = BinaryHeap::from([Reverse((0, 0))]);
    while let Some(Reverse((distance, cell))) = frontier.pop() {
        for next in [cell + 1, cell + SIDE, usize::wrapping_sub(cell, 1), usize::wrapping_sub(cell, SIDE)] {
            let Some(&cost) = costs.get(next) else { continue };
            let distance = distance + u32::from(cost);
            if distance < best[next] {
                best[next] = distance;
                frontier.push(Reverse((distance, next)));
            }
        }
    }
    best[costs.len() - 1]
}

fn main() {
    let mut state = 88_172_645_463_325_252_u64;
    let mut random = move || {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        state >> 24
    };

    let mut text = String::new();
    for _ in 0..1_000_000 {
        writeln!(text, "key-{:x} {}", random() % 100_000, (random() % 1000) as f64 / 8.0).unwrap();
    }
    let mut groups: HashMap<&str, Vec<f64>> = HashMap::new();
    for (key, value) in text.lines().filter_map(|line| line.split_once(' ')) {
        groups.entry(key).or_default().push(value.parse().unwrap());
    }
    let totals: BTreeMap<String, f64> =
        groups.iter().map(|(key, values)| (key.to_uppercase(), values.iter().sum())).collect();

    let mut numbers: Vec<u64> = (0..4_000_000).map(|_| random()).collect();
    numbers.sort();
    let costs: Vec<u8> = (0..SIDE * SIDE).map(|_| 1 + (random() % 9) as u8).collect();
    println!("{:?} {} {}", totals.last_key_value(), numbers[1000], shortest_path(&costs));
}
