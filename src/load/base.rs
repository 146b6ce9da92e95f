//! Repositories that are a model only together with another one: adapters, and GGUF pointers.

use futures_util::future::try_join;

use super::checkpoint;
use super::reader::Reader;
use super::target::Target;
use crate::error::{Error, Result, usage};
use crate::format::safetensors::Entry;
use crate::model::{Records, Source, StoredWeights};

pub(super) const ADAPTER_CONFIG: &str = "adapter_config.json";

/// Why a repository's records are not a whole model yet.
pub(super) enum NeedsBase {
    Adapter { base: String },
    GgufPointers,
}

/// Fills in a PEFT adapter's tensors and config. Returns the base that it names, and its file.
pub(super) async fn read_adapter(
    reader: &Reader<'_>,
    folder: &str,
    records: &mut Records,
) -> Result<(NeedsBase, Vec<String>)> {
    let path = format!("{folder}{ADAPTER_CONFIG}");
    let names =
        ["safetensors", "bin"].map(|extension| format!("{folder}adapter_model.{extension}"));
    let files: Vec<_> =
        names.into_iter().filter(|file| reader.listing().has(file)).take(1).collect();
    let (config, weights) =
        try_join(reader.config_if_present(&path), checkpoint::records(reader, &files)).await?;
    let config = config.unwrap_or_default();
    let base = config.get("base_model_name_or_path").and_then(|base| base.as_str());
    let base =
        base.ok_or_else(|| Error::broken(&path, "base_model_name_or_path is missing"))?.to_owned();
    records.side_configs.insert(ADAPTER_CONFIG.into(), config);
    records.adapter = match weights {
        StoredWeights::Headers(entries) => entries,
        // PEFT keeps adapters in float32.
        StoredWeights::SizeOnly(bytes) => {
            let (name, dtype) = ("adapter".into(), "F32".into());
            vec![Entry { name, dtype, shape: vec![bytes.get() / 4], copies: 1, bytes }]
        }
        StoredWeights::Absent => Vec::new(),
    };
    Ok((NeedsBase::Adapter { base }, files))
}

impl NeedsBase {
    /// Only an adapter on this machine may name a path, or a repository could read local files.
    pub(super) fn target(&self, named_by_card: Option<&str>, may_be_path: bool) -> Result<Target> {
        match self {
            Self::Adapter { base } => {
                if may_be_path && let Ok(path @ Target::Path(_)) = Target::parse(base) {
                    return Ok(path);
                }
                Target::on_hub(base).map_err(|error| {
                    error.within(format_args!("base_model_name_or_path in {ADAPTER_CONFIG}"))
                })
            }
            Self::GgufPointers => Target::on_hub(named_by_card.ok_or_else(|| {
                usage!("the GGUF files are Git LFS pointers, which give no dimensions").with_hint(
                    "name the original model as `base_model` in the card, or as `model` in the claim",
                )
            })?),
        }
    }

    pub(super) fn complete(&self, records: &mut Records, base: Records) {
        records.caveats.absorb(&base.caveats);
        (records.config, records.weights) = (base.config, base.weights);
        if matches!(self, Self::Adapter { .. }) {
            records.origin.base = Some(base.origin.id);
            records.side_configs.extend(base.side_configs);
            records.components = base.components;
        }
        if base.origin.source == Source::Preset {
            records.origin.source = Source::Preset;
        }
    }
}
