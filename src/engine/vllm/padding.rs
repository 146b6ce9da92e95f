//! What vLLM's grouping of layers adds to a hybrid model's cache.

use crate::engine::serving::Served;
use crate::model::AttentionSpan;

/// Layers of each kind are cut into groups of one size, and short groups are padded. These are
/// the factors by which that grows each kind's cache.
pub(super) struct Padding {
    pub full: f64,
    pub windowed: f64,
    pub recurrent: f64,
}

impl Padding {
    pub(super) fn of(setup: &Served) -> Self {
        let spans =
            || setup.layers().filter_map(|layer| layer.attention).filter(|it| !it.borrows_cache());
        let full = spans().filter(|attention| attention.span == AttentionSpan::Full).count();
        let counts = [
            full,
            spans().count() - full,
            setup.layers().filter(|layer| layer.state.is_some()).count(),
        ];
        let present = || counts.into_iter().filter(|&count| count > 0);
        let (fewest, most) = (present().min().unwrap_or(1), present().max().unwrap_or(1));
        let size = if 2 * most < 3 * fewest { most } else { fewest };
        let [full, windowed, recurrent] =
            counts.map(|count| count.next_multiple_of(size) as f64 / count.max(1) as f64);
        Self { full, windowed, recurrent }
    }
}
