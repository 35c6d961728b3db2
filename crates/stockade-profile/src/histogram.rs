//! Quantiles in constant memory.

/// Each power of two is split into this many buckets, as a number of bits.
const PRECISION: u32 = 4;
const BUCKETS: usize = ((u64::BITS - PRECISION + 1) << PRECISION) as usize;

/// Counts values by size. A quantile is exact below 32, and within about 3% above.
#[derive(Clone, Debug)]
pub struct Histogram(Box<[u64; BUCKETS]>);

impl Histogram {
    /// Counts one value.
    #[inline]
    pub fn record(&mut self, value: u64) {
        let shift = (value | 1 << PRECISION).ilog2() - PRECISION;
        self.0[((u64::from(shift) << PRECISION) + (value >> shift)) as usize] += 1;
    }

    /// Adds the counts of `other`.
    pub fn merge(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0.iter()).for_each(|(count, more)| *count += more);
    }

    /// The value that `share` of all do not exceed, or 0 if there are none.
    pub fn quantile(&self, share: f64) -> u64 {
        let rank = ((self.0.iter().sum::<u64>() as f64 * share).ceil() as u64).max(1);
        let mut seen = 0;
        let reaches_rank = |count: &u64| {
            seen += count;
            seen >= rank
        };
        self.0.iter().position(reaches_rank).map_or(0, |bucket| {
            let shift = (bucket >> PRECISION).saturating_sub(1);
            let lowest = ((bucket - (shift << PRECISION)) as u64) << shift;
            lowest + ((1 << shift) >> 1)
        })
    }
}

impl Default for Histogram {
    fn default() -> Self {
        Self(Box::new([0; BUCKETS]))
    }
}
