//! What release 0.1.0 left out of the markers that it stored.

use super::staleness::BlockText;
use crate::engine::options::ENGINE_VERSION;
use crate::engine::{ENGINE, Engine};
use crate::options::Options;
use crate::options::workload::QUANT;

/// It recorded no engine if there were several. The text names them, and it is followed here so
/// that a change in which engine a quantization selects makes nothing stale.
pub(super) fn unrecorded_tables(recorded: &Options, stored: &BlockText) -> Option<Vec<Options>> {
    let asked = recorded.get(&QUANT).ok()?.filter(|_| !recorded.has(&ENGINE))?;
    let engines: Vec<_> = stored.engines().into_iter().collect::<Option<_>>()?;
    let shown = stored.quants();
    let is_shown = |quant: &String| shown.iter().any(|quants| quants.contains(&quant.as_str()));
    let table = |(engine, quants): (Engine, &Vec<&str>)| {
        let own: Vec<_> =
            asked.iter().map(String::as_str).filter(|it| quants.contains(it)).collect();
        Options::from_iter([(ENGINE.name(), engine.id()), (QUANT.name(), &own.join(", "))])
    };
    let is_whole = engines.len() == shown.len() && asked.iter().all(is_shown);
    is_whole.then(|| engines.into_iter().zip(&shown).map(table).collect())
}

/// It modelled one build of llama.cpp, and so recorded none.
pub(super) fn add_unrecorded_version(table: &mut Options) {
    if table.get(&ENGINE) == Ok(Some(Engine::LlamaCpp)) && !table.has(&ENGINE_VERSION) {
        table.set(ENGINE_VERSION.name(), "9222");
    }
}
