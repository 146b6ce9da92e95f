//! The ways of searching that engines, the planner and training share.

use std::ops::RangeInclusive;

/// The largest value for which `holds`, which is true up to some point and false after it.
pub(crate) fn largest(
    range: RangeInclusive<u64>,
    mut holds: impl FnMut(u64) -> bool,
) -> Option<u64> {
    let (mut low, mut high) = range.into_inner();
    if low > high || !holds(low) {
        return None;
    }
    while low < high {
        let middle = high - (high - low) / 2;
        if holds(middle) { low = middle } else { high = middle - 1 }
    }
    Some(low)
}

/// The smallest value from 1 to `most` for which `holds`. Small answers are the usual ones, and come soonest.
pub(crate) fn smallest(most: u64, mut holds: impl FnMut(u64) -> bool) -> Option<u64> {
    let (mut fails, mut tried) = (0, 1);
    while !holds(tried) {
        if tried >= most {
            return None;
        }
        (fails, tried) = (tried, (2 * tried).min(most));
    }
    largest(fails..=tried - 1, |value| value == fails || !holds(value))
        .map(|last_failure| last_failure + 1)
}

/// Drops each of the `changes` without which the rest are still `enough`, the last first.
pub(crate) fn minimize<T>(mut changes: Vec<T>, mut enough: impl FnMut(&[T]) -> bool) -> Vec<T> {
    for index in (0..changes.len()).rev() {
        let dropped = changes.remove(index);
        if !enough(&changes) {
            changes.insert(index, dropped);
        }
    }
    changes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_searches_agree_with_trying_every_value() {
        for edge in 0..=21 {
            assert_eq!(
                largest(1..=20, |value| value <= edge),
                (1..=20).rfind(|&value| value <= edge)
            );
            assert_eq!(smallest(20, |value| value >= edge), (1..=20).find(|&value| value >= edge));
        }
    }
}
