//! Summarises a made-up server log with regex, rayon and serde_json.

use std::collections::BTreeMap;

use rayon::prelude::*;
use regex::Regex;
use serde_json::{Value, json};

fn log_line(number: u64) -> String {
    let hash = number.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 20;
    let page = ["index", "café", "поиск", "api/v2"][hash as usize % 4];
    format!(
        "10.0.{}.{} GET /{page} {} {}ms",
        hash % 256,
        number % 256,
        [200, 404, 500][hash as usize % 3],
        hash % 997
    )
}

fn main() {
    let pattern =
        Regex::new(r"^(?:\d+\.){3}\d+ GET /(?<page>[\w/]+) (?<status>[45]\d\d) (?<time>\d+)ms$").unwrap();
    let failures: Vec<(String, u64)> = (0..200_000u64)
        .into_par_iter()
        .map(log_line)
        .filter_map(|line| {
            let found = pattern.captures(&line)?;
            Some((format!("{} {}", &found["page"], &found["status"]), found["time"].parse().ok()?))
        })
        .collect();
    let mut times: BTreeMap<String, Vec<u64>> = BTreeMap::new();
    for (key, time) in failures {
        times.entry(key).or_default().push(time);
    }
    let summarise = |times: &[u64]| json!({ "count": times.len(), "mean": times.par_iter().sum::<u64>() as f64 / times.len() as f64 });
    let report: Value = times.iter().map(|(key, times)| (key.clone(), summarise(times))).collect();
    println!("{:#}", serde_json::from_str::<Value>(&report.to_string()).unwrap());
    println!("{}", serde_json::from_str::<Value>("{\"open\": [1, 2").unwrap_err());
}
