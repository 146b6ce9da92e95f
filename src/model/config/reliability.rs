//! Marks figures as assumed for model types that the generic rules are not known to fit.

use super::settings::Config;
use crate::caveat::Caveats;
use crate::text::contains_any;

/// Words in the names of config keys that change what a layer caches.
const CACHE_KEY_WORDS: &[&str] = &[
    "window", "chunk", "sparse_att", "linear_att", "mamba", "ssm", "kv_", "cache_", "compress",
    "index", "lightning", "hybrid", "loop", "recurr", "cross_layer", "cla_", "local_att",
    "pattern", "block_configs", "attn_type", "attention_type", "layer_type", "swa", "ut_steps",
    "shared_layer",
];

pub(in crate::model) fn flag_unknown_family(
    config: &Config,
    from_headers: bool,
    caveats: &mut Caveats,
) {
    let name = config.model_type().or(config.class()).unwrap_or("unnamed");
    if config.has_custom_cache {
        caveats.cache_assumed(format!(
            "`{name}` models keep a cache of their own kind, which is not understood"
        ));
    }
    if !config.is_native {
        let mut unread = config.unread_keys();
        unread.retain(|key| contains_any(key, CACHE_KEY_WORDS) && !key.starts_with("chunk_size_"));
        if !unread.is_empty() {
            caveats.cache_assumed(format!(
                "`{name}` is a new model type, and `{}` is not understood",
                unread.join("`, `")
            ));
        }
        caveats.cache_modelled();
    }
    if !from_headers && !config.has_standard_layout {
        let why = format!(
            "there are no headers to read, and the layout of `{name}` models does not follow from the config"
        );
        caveats.weights_assumed(&why);
        caveats.cache_assumed(&why);
    }
}
