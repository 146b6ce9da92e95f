//! What mlx-lm's code for a model type does that no tensor shows.

use crate::model::Model;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub(super) enum Quirk {
    /// Its sliding layers keep only their window, in a `RotatingKVCache`.
    Rotates,
    /// Its routers are quantized to 8 bits, whatever the other layers get.
    #[strum(serialize = "router-8bit")]
    Router8Bit,
    /// Its routers are plain arrays, which are never quantized.
    #[strum(serialize = "router-16bit")]
    Router16Bit,
    /// An FP8 checkpoint is widened to 16 bits as it loads.
    #[strum(serialize = "widens-fp8")]
    WidensFp8,
    /// Its latent attention (MLA) caches the expanded keys and values of every head.
    ExpandsLatent,
    /// Each layer's caches are wrapped in a `CacheList`, which `--kv-bits` passes over.
    NestsCaches,
    /// It computes attention itself, without MLX's fused kernel.
    OwnAttention,
    /// It reads the cached values' type, which a quantized cache does not have.
    RawCache,
    /// The output head and the projections out of attention and the MLP get 8 bits at least.
    #[strum(serialize = "outputs-8bit")]
    Outputs8Bit,
    /// No model of this type could be put to mlx-lm.
    Unchecked,
}

#[derive(Clone, Debug)]
pub(super) struct MlxFamily {
    /// Whether the modelled release has code for the model's type.
    pub is_known: bool,
    traits: Vec<Quirk>,
}

impl MlxFamily {
    pub(super) fn of(model: &Model) -> Self {
        let outer = model.config.model_type().and_then(traits_of);
        let text = model.config.text_model_type().and_then(traits_of);
        // mlx-lm builds an indexer in every layer, and so misses the tensors of layers that share one.
        let indexed = model.layers.iter().filter(|layer| !layer.summaries.is_empty()).count();
        let shares_indexers = indexed > 0
            && indexed < model.layers.len()
            && model.config.get("indexer_types").is_some();
        let is_known = outer.is_some() && !shares_indexers;
        // Nearly every recent family with sliding layers rotates them.
        let mut traits = outer.unwrap_or_else(|| vec![Quirk::Rotates]);
        // The outer type makes the caches, and is the one that was asked about.
        let is_inherited = |it: &Quirk| !matches!(it, Quirk::Rotates | Quirk::Unchecked);
        traits.extend(text.into_iter().flatten().filter(is_inherited));
        Self { is_known, traits }
    }

    pub(super) fn has(&self, wanted: Quirk) -> bool {
        self.traits.contains(&wanted)
    }
}

fn traits_of(model_type: &str) -> Option<Vec<Quirk>> {
    let mut words = rows().find(|words| words.clone().next() == Some(model_type))?;
    words.next();
    Some(words.filter_map(|word| word.parse().ok()).collect())
}

fn rows() -> impl Iterator<Item = std::str::Split<'static, char>> {
    let lines = include_str!("model_types.txt").lines();
    lines.filter(|line| !line.starts_with('#')).map(|line| line.split(' '))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_word_of_the_table_is_a_trait() {
        for word in rows().flat_map(|words| words.skip(1)) {
            assert!(word.parse::<Quirk>().is_ok(), "{word}");
        }
    }
}
