//! Summaries of repeated measurements.

/// The middle and the ends of some measurements.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spread {
    pub lowest: f64,
    pub median: f64,
    pub highest: f64,
}

impl Spread {
    /// There must be at least one value.
    pub fn of(values: impl Iterator<Item = f64>) -> Self {
        let mut values: Vec<_> = values.collect();
        values.sort_by(f64::total_cmp);
        let last = values.len() - 1;
        let median = f64::midpoint(values[last / 2], values[last.div_ceil(2)]);
        Self { lowest: values[0], median, highest: values[last] }
    }
}

pub fn geometric_mean(values: &[f64]) -> f64 {
    (values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64).exp()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn summarises_odd_and_even_counts() {
        let of = |values: &[f64]| Spread::of(values.iter().copied());
        assert_eq!(of(&[9.0, 1.0, 2.0]), Spread { lowest: 1.0, median: 2.0, highest: 9.0 });
        assert_eq!(of(&[9.0, 1.0, 2.0, 4.0]).median, 3.0);
        assert!((geometric_mean(&[0.5, 8.0]) - 2.0).abs() < 1e-12);
    }
}
