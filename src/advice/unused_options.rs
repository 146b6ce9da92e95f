//! Warnings for the options of every engine that can have no effect on this model or rig.

use crate::caveat::Caveats;
use crate::engine::options::KV_TYPE;
use crate::model::{Kind, Model};
use crate::options::AnyOption;
use crate::options::workload::{BATCH, CONTEXT, RAM};
use crate::query::Query;

pub(crate) fn warn(model: &Model, query: &Query, notes: &mut Caveats) {
    let mut warn_of = |of: &[&dyn AnyOption], why| notes.no_effect_of(&query.options.only(of), why);
    match model.kind {
        // A diffusion pipeline's batch is its number of images.
        Kind::Other if !model.components.is_empty() => {
            warn_of(&[&CONTEXT, &KV_TYPE], "this is not a text model")
        }
        Kind::Other => warn_of(&[&CONTEXT, &BATCH, &KV_TYPE], "this is not a text model"),
        Kind::Encoder => warn_of(&[&KV_TYPE], "an encoder keeps no KV cache"),
        Kind::TextGenerator | Kind::EncoderDecoder => {}
    }
    let gpus: Vec<_> = query.rigs.iter().flat_map(|rig| &rig.gpus).collect();
    if !gpus.is_empty() && gpus.iter().all(|gpu| gpu.unified && !gpu.is_cpu()) {
        warn_of(&[&RAM], "the GPU shares the system's memory, whose size goes in --gpu");
    }
}
