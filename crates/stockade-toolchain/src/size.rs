//! Sizes as users type them.

/// Reads a number of bytes such as `65536`, `64M`, `64MiB` or `1.5g`. Units are powers of 1024.
pub fn parse_size(text: &str) -> Result<u64, String> {
    let (number, unit) = text.split_at(text.find(|c: char| c.is_alphabetic()).unwrap_or(text.len()));
    let shift = match unit.to_lowercase().as_str() {
        "" | "b" => Some(0),
        "k" | "kb" | "kib" => Some(10),
        "m" | "mb" | "mib" => Some(20),
        "g" | "gb" | "gib" => Some(30),
        _ => None,
    };
    match (number.trim().parse::<f64>(), shift) {
        (Ok(number), Some(shift)) if number >= 0.0 => Ok((number * f64::from(1 << shift)) as u64),
        _ => Err(format!("{text:?} is not a size; write one like 512K, 64M or 2G")),
    }
}

#[cfg(test)]
mod tests {
    use super::parse_size;

    #[test]
    fn reads_the_usual_spellings() {
        for text in ["67108864", "65536k", "64M", "64mb", "64 MiB", "0.0625G"] {
            assert_eq!(parse_size(text), Ok(64 << 20), "{text}");
        }
        for text in ["", "M", "-1M", "64X", "1e9", "inf", "6,4M"] {
            assert!(parse_size(text).is_err(), "{text}");
        }
    }
}
