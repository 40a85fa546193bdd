//! A fading histogram of a forecast's errors, from which the margin is chosen.
//!
//! Errors are counted in spreads, so that calm hours and wild ones share one distribution. Buckets are a quarter of
//! a spread wide around zero and double in width with each eight, as floating-point numbers do: a bucket's index is
//! read straight from the bits of the error, which saves a logarithm for every sample.

const BUCKETS: usize = 64;
/// Added to an error so that the first bucket, from one spread below the forecast, starts at 1.0.
const OFFSET: f32 = 2.0;
/// Drops all but the top three bits of an `f32`'s mantissa.
const SHIFT: u32 = 20;

/// What is kept from one hour to the next: a half-life of four days.
const RETENTION: f32 = 0.9932;
/// One imagined hour of samples with a heavy tail, since the worst error seen is not the worst possible.
const PRIOR_SAMPLES: f32 = 12.0;
const PRIOR_TAIL: f32 = 0.24;
/// However much it would save, no margin is chosen that more than this share of past samples ran over.
const MAX_OVERRUN_SHARE: f32 = 0.2;

#[derive(Clone, Debug)]
pub struct Errors {
    weights: [f32; BUCKETS],
    total: f32,
}

impl Default for Errors {
    fn default() -> Self {
        Self { weights: [0.0; BUCKETS], total: 0.0 }
    }
}

impl Errors {
    pub fn record(&mut self, error: f32) {
        self.weights[bucket_of(error)] += 1.0;
        self.total += 1.0;
    }

    pub fn age_one_hour(&mut self) {
        // Weights that have faded are dropped before they become subnormal, which is slow on many processors.
        self.weights = self.weights.map(|weight| if weight > 1e-6 { weight * RETENTION } else { 0.0 });
        self.total *= RETENTION;
    }

    /// The margin that minimises `margin + price × P(error > margin)`, all in spreads.
    ///
    /// `precedents` are errors that this very hour may bring, each with its chance. One that is NaN does not count.
    pub fn cheapest_margin(&self, price: f32, precedents: impl IntoIterator<Item = (f32, f32)>) -> f32 {
        let mut chances = [0.0; BUCKETS];
        precedents.into_iter().for_each(|(error, chance)| chances[bucket_of(error)] += chance);
        let price_per_sample = price / (self.total + PRIOR_SAMPLES);
        let (mut cheapest, mut lowest_cost, mut above, mut chance) = (0.0, f32::INFINITY, 0.0, 0.0);
        for (bucket, weight) in self.weights.iter().enumerate().rev() {
            let margin = upper_edge(bucket);
            let samples_over = above + PRIOR_SAMPLES * PRIOR_TAIL / (margin + OFFSET);
            let cost = margin + price_per_sample * samples_over + price * chance;
            if cost < lowest_cost {
                (cheapest, lowest_cost) = (margin, cost);
            }
            above += weight;
            chance += chances[bucket];
            if above > MAX_OVERRUN_SHARE * self.total {
                break;
            }
        }
        cheapest
    }
}

/// NaN falls in the first bucket, which is below every margin.
fn bucket_of(error: f32) -> usize {
    let bucket = ((error + OFFSET).max(1.0).to_bits() - 1f32.to_bits()) >> SHIFT;
    (bucket as usize).min(BUCKETS - 1)
}

fn upper_edge(bucket: usize) -> f32 {
    f32::from_bits(1f32.to_bits() + ((bucket as u32 + 1) << SHIFT)) - OFFSET
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spiking(every: usize) -> Errors {
        let mut errors = Errors::default();
        (0..2000).for_each(|sample| errors.record(if sample % every == 0 { 9.5 } else { 0.1 }));
        errors
    }

    #[test]
    fn rare_spikes_are_covered_only_when_that_is_worth_the_price() {
        assert_eq!(spiking(100).cheapest_margin(100.0, []), 0.25);
        assert_eq!(spiking(100).cheapest_margin(2000.0, []), 10.0);
    }

    #[test]
    fn frequent_spikes_are_covered_at_any_price() {
        assert_eq!(spiking(4).cheapest_margin(0.1, []), 10.0);
    }

    #[test]
    fn a_rare_spike_is_covered_in_an_hour_that_has_had_it_before() {
        assert_eq!(spiking(100).cheapest_margin(100.0, [(9.5, 0.1), (f32::NAN, 0.5)]), 10.0);
    }
}
