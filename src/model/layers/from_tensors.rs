//! From a layer's tensors to what it caches.

use super::layer::{Attention, Compressed, Ffn, Layer, State};
use crate::caveat::Caveats;
use crate::limits;
use crate::model::config::attention_span::{self, AttentionSpan, LayerType};
use crate::model::config::cache_sharing;
use crate::model::config::dims::{
    Dims, INDEX_DIM, Kind, LINEAR_KEY_DIM, LINEAR_VALUE_DIM, STATE_SIZE,
};
use crate::model::config::heads::{Heads, Latent};
use crate::model::config::settings::ConfigView;
use crate::model::tensors::tensor::{Part, Role, Tensor};

/// One layer's config and tensors.
pub(in crate::model) struct LayerReader<'a> {
    pub index: usize,
    pub settings: ConfigView<'a>,
    pub tensors: &'a [&'a Tensor],
    pub dims: &'a Dims,
    pub kind: Kind,
}

impl LayerReader<'_> {
    pub(in crate::model) fn layer(&self, caveats: &mut Caveats) -> Layer {
        let declared = attention_span::layer_type(self.settings);
        if let Some(Err(unknown)) = declared {
            caveats.cache_assumed(format!(
                "the layer type `{unknown}` is not understood, and is taken as full attention"
            ));
        }
        let mut layer = Layer {
            attention: self.attention(caveats),
            cross_width: self.cross_width(),
            state: self.state(caveats),
            summaries: self.summaries(caveats),
            ffn: Ffn::of(self.tensors),
        };
        if declared == Some(Ok(LayerType::Recurrent)) && layer.state.is_none() {
            // Linear attention with no decay tensor: a key by a value for each head.
            let attention = layer.attention.take();
            layer.state = attention.map(|it| State {
                recurrent: it.query_width().saturating_mul(it.head_dim()),
                ..State::default()
            });
            if !self.settings.config.is_known {
                caveats.cache_assumed(
                    "the state of its linear-attention layers is taken as a square for each head",
                );
            }
        }
        let should_attend =
            matches!(declared, Some(Ok(LayerType::Full | LayerType::Sliding | LayerType::Chunked)));
        if should_attend
            && self
                .tensors
                .iter()
                .all(|tensor| tensor.part != Part::Attention || !tensor.is_linear())
        {
            // The layer runs a block whose weights another layer stores, with a cache of its own.
            layer.attention = self.attention_by_config();
        }
        let mixes = |tensor: &&&Tensor| {
            tensor.is_linear() && matches!(tensor.part, Part::Attention | Part::Other)
        };
        if layer.attention.is_none()
            && (should_attend || layer.state.is_none_or(|state| state.recurrent == 0))
            && declared != Some(Ok(LayerType::NoMixer))
            && let Some(unknown_tensor) = self.tensors.iter().find(mixes)
            && (layer.ffn == Ffn::default()
                || unknown_tensor.part == Part::Attention
                || !self.settings.config.is_known)
        {
            caveats.cache_assumed(format!(
                "layers with `{}` are not understood, and are taken as plain attention",
                unknown_tensor.name
            ));
            layer.attention = self.attention_by_config();
        }
        layer
    }

    fn of(&self, part: Part, role: Role) -> impl Iterator<Item = &Tensor> {
        self.tensors
            .iter()
            .copied()
            .filter(move |tensor| tensor.part == part && tensor.role == role)
    }

    /// The summed output width of the tensors in a role, if there are any.
    fn rows(&self, part: Part, role: Role) -> Option<u64> {
        self.of(part, role).map(|tensor| tensor.rows * tensor.count).reduce(|sum, rows| sum + rows)
    }

    fn attention(&self, caveats: &mut Caveats) -> Option<Attention> {
        let rows = |role| self.rows(Part::Attention, role);
        [Role::Query, Role::QueryUp, Role::Key, Role::FusedQkv, Role::LatentDown]
            .into_iter()
            .find_map(rows)?;
        let Some(by_config) = self.attention_by_config() else {
            caveats.cache_assumed("the config does not give the number of attention heads");
            return None;
        };
        if !attention_span::of_layer(self.settings, self.index).1 {
            caveats.cache_assumed("the config has a `sliding_window` and does not say which layers use it; all are taken as full");
        }
        // The key is read even when it is not needed, so that it is not reported as unknown.
        let latent_rank = self.settings.count(&["kv_lora_rank"]);
        if let Some(key_width) = rows(Role::LatentDown) {
            return Some(Attention {
                key_width,
                value_width: 0,
                latent: Some(Latent::read(self.settings)),
                ..by_config
            });
        }
        if latent_rank.is_some() && !self.settings.config.is_known && !by_config.borrows_cache() {
            caveats.cache_assumed(
                "the config has `kv_lora_rank`, and no latent projection is understood",
            );
        }
        let (key_width, value_width) =
            match (rows(Role::Key), self.of(Part::Attention, Role::FusedQkv).next()) {
                (Some(both), _)
                    if rows(Role::Value).is_none() && both == 2 * by_config.key_width =>
                {
                    (both / 2, both / 2)
                }
                // Where the values are the keys, both are still cached.
                (Some(keys), _) => (keys, rows(Role::Value).unwrap_or(keys)),
                (None, Some(fused)) => self.split_fused(fused, &by_config, caveats),
                (None, None) => {
                    if !by_config.borrows_cache() {
                        caveats.cache_assumed(
                            "some attention layers have no key projection that is understood",
                        );
                    }
                    (by_config.key_width, by_config.value_width)
                }
            };
        let whole_heads =
            Some(by_config.head_dim()).filter(|&dim| dim > 0 && key_width.is_multiple_of(dim));
        let kv_heads = whole_heads.map_or(by_config.kv_heads, |dim| key_width / dim);
        Some(Attention { kv_heads, key_width, value_width, ..by_config })
    }

    fn attention_by_config(&self) -> Option<Attention> {
        let (span, is_stated) = attention_span::of_layer(self.settings, self.index);
        let span = if is_stated { span } else { AttentionSpan::Full };
        let heads = Heads::read(self.settings, span)?;
        let by_tensor = self.of(Part::Attention, Role::Query).next().map(|query| query.rows);
        let dim = heads.dim.unwrap_or(by_tensor.unwrap_or(self.dims.hidden) / heads.query);
        let width = heads.kv.saturating_mul(dim).min(limits::PARAMETERS);
        Some(Attention {
            span,
            heads: heads.query,
            kv_heads: heads.kv,
            key_width: width,
            value_width: width,
            latent: None,
            caches: cache_sharing::caches(self.settings, self.index),
        })
    }

    fn split_fused(
        &self,
        fused: &Tensor,
        by_config: &Attention,
        caveats: &mut Caveats,
    ) -> (u64, u64) {
        // `gqkv` holds a gate as wide as the query.
        let queries =
            by_config.query_width().saturating_mul(1 + u64::from(fused.leaf().starts_with('g')));
        let rest = fused.rows.saturating_sub(queries);
        if rest == 0
            || !rest.is_multiple_of(by_config.kv_heads.min(2 * by_config.head_dim()).max(1))
        {
            caveats
                .cache_assumed(format!("`{}` does not split into the config's heads", fused.name));
            return (by_config.key_width, by_config.value_width);
        }
        let narrower_values =
            self.settings.count(&["v_head_dim"]).map(|dim| dim * by_config.kv_heads);
        let value_width = narrower_values.filter(|&width| width < rest).unwrap_or(rest / 2);
        (rest - value_width, value_width)
    }

    /// Nothing fills a cross-attention cache unless there is an encoder.
    fn cross_width(&self) -> u64 {
        let rows = |role| self.rows(Part::CrossAttention, role).unwrap_or(0);
        if self.kind == Kind::EncoderDecoder {
            rows(Role::Key) + rows(Role::Value) + rows(Role::FusedQkv)
        } else {
            0
        }
    }

    fn state(&self, caveats: &mut Caveats) -> Option<State> {
        let convolutions = || self.tensors.iter().filter(|tensor| tensor.role == Role::Convolution);
        let decay = self.of(Part::Recurrent, Role::Decay).next();
        if let Some(state) = decay.and_then(|decay| self.rwkv_or_xlstm_state(decay)) {
            return Some(state);
        }
        let conv_kernel = convolutions().map(|conv| conv.cols).max();
        if decay.is_none() && conv_kernel.is_none() {
            return None;
        }
        let projected =
            [Role::Query, Role::Key, Role::Value].map(|role| self.rows(Part::Recurrent, role));
        let conv_channels = match projected {
            [Some(queries), Some(keys), Some(values)] => queries + keys + values,
            _ => convolutions().map(|conv| conv.rows).sum(),
        };
        let recurrent =
            decay.map_or(Some(0), |decay| self.recurrent_values(decay)).unwrap_or_else(|| {
                caveats.cache_assumed(
                    "the config does not give the size of the recurrent state, which is left out",
                );
                0
            });
        let passes = cache_sharing::passes(self.settings, self.index);
        Some(State {
            conv_channels: conv_channels * passes,
            conv_kernel: conv_kernel.unwrap_or(0),
            recurrent: recurrent.saturating_mul(passes),
        })
    }

    fn rwkv_or_xlstm_state(&self, decay: &Tensor) -> Option<State> {
        let hidden = self.dims.hidden;
        match decay.leaf() {
            // RWKV keeps its two mixers' last inputs, and three running sums or a square for each head.
            "time_decay" => {
                let recurrent = hidden * self.settings.count(&["head_size"]).unwrap_or(3);
                Some(State { conv_channels: hidden, conv_kernel: 2, recurrent })
            }
            // xLSTM has a forget gate for each head, and keeps a key by a value and a key.
            "fgate_preact" => {
                let (keys, values) = (
                    self.rows(Part::Recurrent, Role::Key)?,
                    self.rows(Part::Recurrent, Role::Value)?,
                );
                Some(State {
                    recurrent: keys.saturating_mul(values / decay.rows + 1),
                    ..State::default()
                })
            }
            _ => None,
        }
    }

    fn recurrent_values(&self, decay: &Tensor) -> Option<u64> {
        let count = |keys| self.settings.count(keys);
        if let (Some(key_dim), Some(value_dim)) = (count(LINEAR_KEY_DIM), count(LINEAR_VALUE_DIM)) {
            // Gated delta: a key by a value for each head, and a decay rate for each head.
            return Some(decay.elements().saturating_mul(key_dim * value_dim));
        }
        if (decay.rows > 1 && decay.cols > 1) || decay.leaf() == "recurrent_param" {
            // Mamba, like Griffin, has a decay rate for each value of its state.
            return Some(decay.elements());
        }
        let inner = self.of(Part::Recurrent, Role::AttentionOut).next()?.cols;
        Some(inner.saturating_mul(count(STATE_SIZE)?))
    }

    fn summaries(&self, caveats: &mut Caveats) -> Vec<Compressed> {
        let mut summaries: Vec<_> =
            self.of(Part::Compressor, Role::Key).filter_map(|keys| self.pooled(keys)).collect();
        let indexes_tokens = self.tensors.iter().any(|tensor| tensor.part == Part::Indexer);
        if indexes_tokens && summaries.len() < 2 {
            let by_config = self
                .settings
                .count(INDEX_DIM)
                .map(|dim| dim * self.settings.count(&["indexer_kv_heads"]).unwrap_or(1));
            let ratio = self.settings.count(&["indexer_compress_ratio"]).unwrap_or(1);
            match self.rows(Part::Indexer, Role::Key).or(by_config) {
                Some(width) => summaries.push(Compressed { width, ratio, pending: 0 }),
                None => caveats
                    .cache_assumed("the cache of its `indexer` is not understood, and is left out"),
            }
        }
        if summaries.is_empty() && self.tensors.iter().any(|tensor| tensor.part == Part::Compressor)
        {
            caveats
                .cache_assumed("the cache of its `compressor` is not understood, and is left out");
        }
        summaries
    }

    /// A compressor has a position bias for each token that it pools, and a norm of its result.
    fn pooled(&self, keys: &Tensor) -> Option<Compressed> {
        let module = keys.name.rsplit_once('.')?.0;
        let siblings = || {
            self.tensors
                .iter()
                .filter(|t| t.name.rsplit_once('.').is_some_and(|(own, _)| own == module))
        };
        let ratio =
            siblings().find(|tensor| matches!(tensor.leaf(), "ape" | "position_bias"))?.elements()
                / keys.rows;
        let width = siblings().find(|tensor| tensor.leaf().contains("norm"))?.rows;
        // Keys and gates of the open window, and of the one before it where windows overlap.
        let pending = (ratio * keys.rows).saturating_mul(2 * keys.rows / width);
        Some(Compressed { width, ratio: ratio.max(1), pending })
    }
}
