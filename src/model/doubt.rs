//! What a model's type says about how far the rules can be trusted with it.

use super::settings::Config;
use crate::caveat::Caveats;
use crate::text::contains_any;

/// Words in the names of config keys that change what a layer caches.
const BEARS_ON_THE_CACHE: &[&str] = &[
    "window",
    "chunk",
    "sparse_att",
    "linear_att",
    "mamba",
    "ssm",
    "kv_",
    "cache_",
    "compress",
    "index",
    "lightning",
    "hybrid",
    "loop",
    "recurr",
    "cross_layer",
    "cla_",
    "local_att",
    "pattern",
    "block_configs",
    "attn_type",
    "attention_type",
    "layer_type",
    "swa",
    "ut_steps",
    "shared_layer",
];

pub(super) fn the_family(config: &Config, from_headers: bool, caveats: &mut Caveats) {
    let name = config.model_type().or(config.class()).unwrap_or("unnamed");
    if config.has_odd_cache {
        caveats.cache_assumed(format_args!(
            "`{name}` models keep a cache of their own kind, which is not understood"
        ));
    }
    if !config.is_native {
        let mut strange = config.unread_keys();
        strange
            .retain(|key| contains_any(key, BEARS_ON_THE_CACHE) && !key.starts_with("chunk_size_"));
        if !strange.is_empty() {
            caveats.cache_assumed(format_args!(
                "`{name}` is a new model type, and `{}` is not understood",
                strange.join("`, `")
            ));
        }
        caveats.cache_modelled();
    }
    if !from_headers && !config.has_usual_layout {
        let why = format!(
            "there are no headers to read, and the layout of `{name}` models does not follow from the config"
        );
        caveats.weights_assumed(&why);
        caveats.cache_assumed(&why);
    }
}
