//! Layers that share a cache, and layers that are run more than once.

use serde_json::Value;

use super::dims;
use super::settings::Settings;
use crate::format::json::Object;

/// Far more than any model loops, and few enough to multiply a width by.
const MOST_PASSES: u64 = 1024;

/// How many caches layer `index` keeps.
pub(super) fn caches(layer: Settings, index: usize) -> u64 {
    let sharing = layer.count(&["num_kv_shared_layers"]).unwrap_or(0) as usize;
    let borrows = index + sharing >= dims::layer_count(layer)
        || layer.item(&["kv_sharing_modes"]).is_some_and(|mode| mode == "reuse")
        || layer
            .item(&["kv_source_layers"])
            .and_then(Value::as_u64)
            .is_some_and(|source| source != index as u64);
    if borrows { 0 } else { passes(layer, index) }
}

/// How many times layer `index` keeps what a token leaves.
pub(super) fn passes(layer: Settings, index: usize) -> u64 {
    let start = layer
        .index(&["loop_layer_index_start", "loop_config.core_start", "n_input_layers"])
        .unwrap_or(0);
    let end = layer.index(&["loop_layer_index_end", "loop_config.core_end"]);
    let end =
        end.or_else(|| Some(start + layer.index(&["n_recurrent_layers"])?)).unwrap_or(usize::MAX);
    let passes = layer.count(&[
        "loop_num_passes",
        "loop_config.num_passes",
        "n_recurrent_loops",
        "total_ut_steps",
    ]);
    let keeps_each = layer.text(&["recurrent_kv_cache_mode"]) != Some("last_loop");
    passes.filter(|_| keeps_each && (start..end).contains(&index)).unwrap_or(1).min(MOST_PASSES)
}

/// A looped model's config may count attention and MLP as two layers, where its tensors have one.
pub(super) fn in_whole_layers(config: &Object) -> Option<Object> {
    let types = config
        .get("layer_types")?
        .as_array()
        .filter(|_| config.contains_key("n_recurrent_layers"))?;
    let mixers = types.chunks(2).map(|pair| (pair.get(1)? == "mlp").then(|| pair[0].clone()));
    let mut whole = config.clone();
    whole.insert("layer_types".into(), mixers.collect::<Option<_>>()?);
    for key in ["num_hidden_layers", "n_input_layers", "n_recurrent_layers"] {
        whole.insert(key.into(), (config.get(key)?.as_u64()? / 2).into());
    }
    Some(whole)
}
