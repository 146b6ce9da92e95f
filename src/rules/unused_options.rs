//! Warns of the options of `vram-fit MODEL` that change nothing in a comparison of rules.

use crate::caveat::Caveats;
use crate::engine::Engine;
use crate::hardware::options::{MACOS, WIRED_LIMIT};
use crate::options::workload::{RAM, RAM_BANDWIDTH, RESERVE};
use crate::planner::{Planner, Setup};
use crate::query::Query;

pub(super) fn warn(query: &Query, planner: &Planner, setups: &[Setup], notes: &mut Caveats) {
    let of_the_machine =
        query.options.only(&[&RESERVE, &RAM, &RAM_BANDWIDTH, &MACOS, &WIRED_LIMIT]);
    notes.no_effect_of(&of_the_machine, "the rules use only a GPU's advertised memory");
    // Which of an engine's options only place the model is found by leaving each one out.
    let total = |setup: &Setup| planner.footprint(setup).ok().map(|it| it.gpu.total());
    for (name, _) in query.options.only(&Engine::own_options()).iter() {
        if setups.iter().all(|it| total(it) == total(&it.without(&[name.into()]))) {
            notes.no_effect(name, "it does not change what inference needs on one large GPU");
        }
    }
}
