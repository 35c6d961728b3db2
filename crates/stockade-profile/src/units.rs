//! Numbers and names, as people read them.

pub fn time(nanoseconds: u64) -> String {
    scaled(nanoseconds, 1000.0, ["ns", "µs", "ms", "s"])
}

pub fn size(bytes: u64) -> String {
    scaled(bytes, 1024.0, ["B", "KiB", "MiB", "GiB"])
}

/// With commas between the thousands.
pub fn count(number: u64) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", count(number / 1000), number % 1000) }
}

/// On one line, and with no meaning to a terminal.
pub fn name(text: &str) -> String {
    stockade_inspect::text::printable_line(text)
}

fn scaled(amount: u64, step: f64, units: [&str; 4]) -> String {
    let power = (1..units.len() as i32).take_while(|&power| amount as f64 >= step.powi(power)).count();
    let value = amount as f64 / step.powi(power as i32);
    let decimals = if power == 0 || value >= 100.0 { 0 } else { 1 + usize::from(value < 10.0) };
    format!("{value:.decimals$} {}", units[power])
}
