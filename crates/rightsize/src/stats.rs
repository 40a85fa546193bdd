//! Summaries of values among which NaN marks a missing one. Each is NaN if all are missing.

pub fn known(values: impl IntoIterator<Item = f32>) -> impl Iterator<Item = f32> {
    values.into_iter().filter(|value| !value.is_nan())
}

/// The value, or `fallback` where it is missing.
pub fn or(value: f32, fallback: f32) -> f32 {
    if value.is_nan() { fallback } else { value }
}

pub fn mean(values: impl IntoIterator<Item = f32>) -> f32 {
    let (sum, count) = known(values).fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

pub fn peak(values: impl IntoIterator<Item = f32>) -> f32 {
    values.into_iter().fold(f32::NAN, f32::max)
}

/// Up to `N` known values in ascending order, kept on the stack.
pub struct Sorted<const N: usize> {
    values: [f32; N],
    len: usize,
}

impl<const N: usize> Sorted<N> {
    /// Takes the first `N` known values.
    pub fn new(values: impl IntoIterator<Item = f32>) -> Self {
        let mut sorted = Self { values: [f32::NAN; N], len: 0 };
        for value in known(values).take(N) {
            sorted.values[sorted.len] = value;
            sorted.len += 1;
        }
        sorted.values[..sorted.len].sort_unstable_by(f32::total_cmp);
        sorted
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn quantile(&self, share: f32) -> f32 {
        quantile(&self.values[..self.len], share)
    }

    /// Counted from 1. The lowest, if there are fewer than `n`.
    pub fn nth_highest(&self, n: usize) -> f32 {
        self.values[self.len.saturating_sub(n)]
    }

    pub fn median(&self) -> f32 {
        self.quantile(0.5)
    }
}

/// The value below which `share` of the `ascending` values lie, interpolating between neighbours.
pub fn quantile(ascending: &[f32], share: f32) -> f32 {
    let Some(last) = ascending.len().checked_sub(1) else { return f32::NAN };
    let position = share * last as f32;
    let below = position as usize;
    ascending[below] + (position - below as f32) * (ascending[(below + 1).min(last)] - ascending[below])
}
