//! Layers that share a cache, and layers that are run more than once.

use serde_json::Value;

use super::dims;
use super::settings::ConfigView;
use crate::format::json::Object;

/// Far more loops than any model has, and small enough that products do not overflow.
const MAX_PASSES: u64 = 1024;

/// How many caches layer `index` keeps.
pub(in crate::model) fn caches(layer: ConfigView, index: usize) -> u64 {
    let sharing = layer.count(&["num_kv_shared_layers"]).unwrap_or(0) as usize;
    let source = layer.item(&["kv_source_layers"]).and_then(Value::as_u64);
    let borrows = index + sharing >= dims::layer_count(layer)
        || layer.item(&["kv_sharing_modes"]).is_some_and(|mode| mode == "reuse")
        || source.is_some_and(|source| source != index as u64);
    if borrows { 0 } else { passes(layer, index) }
}

/// How many times layer `index` runs for one token, each time with a cache of its own.
pub(in crate::model) fn passes(layer: ConfigView, index: usize) -> u64 {
    let start = layer
        .index(&["loop_layer_index_start", "loop_config.core_start", "n_input_layers"])
        .unwrap_or(0);
    let end = layer.index(&["loop_layer_index_end", "loop_config.core_end"]);
    let end =
        end.or_else(|| Some(start + layer.index(&["n_recurrent_layers"])?)).unwrap_or(usize::MAX);
    let passes = layer.count(&[
        "loop_num_passes", "loop_config.num_passes", "n_recurrent_loops", "total_ut_steps",
    ]);
    let keeps_each = layer.text(&["recurrent_kv_cache_mode"]) != Some("last_loop");
    if keeps_each && (start..end).contains(&index) {
        passes.unwrap_or(1).min(MAX_PASSES)
    } else {
        1
    }
}

/// A looped model's config may count attention and MLP as two layers, where its tensors have one.
pub(in crate::model) fn with_merged_half_layers(config: &Object) -> Option<Object> {
    if !config.contains_key("n_recurrent_layers") {
        return None;
    }
    let types = config.get("layer_types")?.as_array()?;
    let mixers = types
        .chunks(2)
        .map(|pair| if pair.get(1)? == "mlp" { Some(pair[0].clone()) } else { None });
    let mut whole = config.clone();
    whole.insert("layer_types".into(), mixers.collect::<Option<_>>()?);
    for key in ["num_hidden_layers", "n_input_layers", "n_recurrent_layers"] {
        whole.insert(key.into(), (config.get(key)?.as_u64()? / 2).into());
    }
    Some(whole)
}
