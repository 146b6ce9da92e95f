//! What kind of repository a listing is, and its records.

use futures_util::future::{try_join, try_join_all};
use serde_json::Value;

use super::reader::Reader;
use super::target::{Pick, Target};
use super::{checkpoint, gguf_set};
use crate::caveat::Caveats;
use crate::error::{Error, Result};
use crate::format::json::Object;
use crate::format::safetensors::Entry;
use crate::model::{Origin, Records, Source, Weights};
use crate::units::Bytes;

const CONFIG: &str = "config.json";
const MISTRAL_CONFIG: &str = "params.json";
const ADAPTER_CONFIG: &str = "adapter_config.json";
const PIPELINE: &str = "model_index.json";

pub(super) type Found = (Records, Option<NeedsBase>);

/// Why a repository's records are not a whole model yet.
pub(super) enum NeedsBase {
    Adapter { base: String },
    GgufPointers,
}

pub(super) async fn read(
    reader: &Reader<'_>,
    origin: Origin,
    pick: Option<&Pick>,
    quants: &[String],
) -> Result<Found> {
    let mut records = Records::empty(origin);
    let folder = match pick {
        Some(Pick::File(file)) if !file.ends_with(".gguf") => {
            return single_file(reader, file, records).await;
        }
        Some(Pick::Folder(folder)) => format!("{folder}/"),
        _ => String::new(),
    };
    let has = |name: &str| reader.listing().has(&format!("{folder}{name}"));
    let here = reader.listing().files.keys().filter_map(|path| path.strip_prefix(&folder));
    let mut whole_models = here.filter(|name| !name.contains('/') && !name.starts_with("adapter_"));
    let has_weights = whole_models
        .any(|name| name.ends_with(".safetensors") || name.starts_with("pytorch_model"));

    if matches!(pick, Some(Pick::Quant(_) | Pick::File(_)))
        || (gguf_set::is_present(reader) && !has_weights)
    {
        let is_alone = records.origin.source == Source::Local && pick.is_some();
        gguf_set::read(reader, pick, quants, !is_alone, &mut records).await?;
        let are_pointers = records.gguf.iter().all(|file| file.headers.is_empty());
        return Ok((records, are_pointers.then_some(NeedsBase::GgufPointers)));
    }
    if has(PIPELINE) {
        records.weights = pipeline(reader, &folder, &mut records).await?;
    } else if has(ADAPTER_CONFIG) && !has_weights {
        return adapter(reader, &folder, records).await;
    } else {
        let weights = checkpoint::read(reader, &folder, &mut records.caveats);
        (records.config, records.weights) = try_join(config(reader, &folder), weights).await?;
    }
    if records.config.is_none() && matches!(records.weights, Weights::Absent) {
        let error = Error::broken(
            format_args!("{folder}{CONFIG}"),
            "there is no such file, and no weights or GGUF file either",
        );
        return Err(error.with_hint("give the repository or folder that holds the model itself"));
    }
    Ok((records, None))
}

async fn config(reader: &Reader<'_>, folder: &str) -> Result<Option<(String, Object)>> {
    for path in [CONFIG, MISTRAL_CONFIG].map(|name| format!("{folder}{name}")) {
        if let Some(config) = reader.config_if_present(&path).await? {
            return Ok(Some((path, typed(config))));
        }
    }
    Ok(None)
}

/// Mistral's and Meta's own `params.json` names no type, and describes a Llama.
fn typed(mut config: Object) -> Object {
    if ["dim", "n_layers", "n_heads"].iter().all(|key| config.contains_key(*key))
        && !config.contains_key("model_type")
    {
        config.insert("model_type".into(), "llama".into());
        config.entry("max_position_embeddings").or_insert(Value::Null);
    }
    config
}

async fn single_file(reader: &Reader<'_>, file: &str, mut records: Records) -> Result<Found> {
    if file.ends_with(".safetensors") {
        records.weights = checkpoint::records(reader, &[file.to_owned()]).await?;
        records.caveats.note(
            "one-file",
            "a safetensors file alone has no config; give its folder for the cache too",
        );
    } else if file.to_lowercase().ends_with(".json") {
        let config = reader
            .config_if_present(file)
            .await?
            .ok_or_else(|| Error::broken(file, "there is no such file"))?;
        records.config = Some((file.to_owned(), typed(config)));
    } else {
        return Err(Error::usage(format_args!(
            "{file} is not a .json, .safetensors or .gguf file"
        ))
        .with_hint("give its folder"));
    }
    Ok((records, None))
}

/// Each component of a diffusers pipeline, once.
async fn pipeline(reader: &Reader<'_>, folder: &str, records: &mut Records) -> Result<Weights> {
    let path = format!("{folder}{PIPELINE}");
    let index = reader.config_if_present(&path).await?.unwrap_or_default();
    let components =
        index.iter().filter(|(_, class)| class[1].is_string()).map(async |(name, _)| {
            let mut caveats = Caveats::default();
            let weights =
                checkpoint::read(reader, &format!("{folder}{name}/"), &mut caveats).await?;
            Ok::<_, Error>((name, weights, caveats))
        });
    let (mut entries, mut unread) = (Vec::new(), Bytes::ZERO);
    for (component, weights, caveats) in try_join_all(components).await? {
        records.caveats.absorb(caveats);
        match weights {
            Weights::Headers(own) => {
                entries.extend(
                    own.into_iter().map(|entry| Entry {
                        name: format!("{component}.{}", entry.name),
                        ..entry
                    }),
                );
            }
            Weights::SizeOnly(size) => unread += size,
            Weights::Absent => {}
        }
    }
    records.config = Some((path, index));
    Ok(match unread {
        Bytes::ZERO if entries.is_empty() => Weights::Absent,
        Bytes::ZERO => Weights::Headers(entries),
        _ => Weights::SizeOnly(unread + entries.iter().map(|entry| entry.bytes).sum()),
    })
}

async fn adapter(reader: &Reader<'_>, folder: &str, mut records: Records) -> Result<Found> {
    let path = format!("{folder}{ADAPTER_CONFIG}");
    let files =
        ["safetensors", "bin"].map(|extension| format!("{folder}adapter_model.{extension}"));
    let file = files.iter().find(|file| reader.listing().has(file));
    let weights = checkpoint::records(reader, file.map_or(&[], std::slice::from_ref));
    let (config, weights) = try_join(reader.config_if_present(&path), weights).await?;
    let base = config.as_ref().and_then(|config| config.get("base_model_name_or_path")?.as_str());
    let base =
        base.ok_or_else(|| Error::broken(&path, "base_model_name_or_path is missing"))?.to_owned();
    records.adapter = match weights {
        Weights::Headers(entries) => entries,
        // PEFT keeps adapters in float32.
        Weights::SizeOnly(bytes) => {
            vec![Entry {
                name: "adapter".into(),
                dtype: "F32".into(),
                shape: vec![bytes.get() / 4],
                copies: 1,
                bytes,
            }]
        }
        Weights::Absent => Vec::new(),
    };
    Ok((records, Some(NeedsBase::Adapter { base })))
}

impl NeedsBase {
    pub(super) fn target(&self, named_by_card: Option<&str>, source: Source) -> Result<Target> {
        match self {
            Self::Adapter { base } => {
                let target = if source == Source::Local { Target::parse(base) } else { Target::on_hub(base) };
                target.map_err(|error| error.within(format_args!("base_model_name_or_path in {ADAPTER_CONFIG}")))
            }
            Self::GgufPointers => Target::on_hub(named_by_card.ok_or_else(|| {
                Error::usage("the GGUF files are Git LFS pointers, which give no dimensions")
                    .with_hint("name the original model as `base_model` in the card, or as `model` in the claim")
            })?),
        }
    }

    pub(super) fn complete(&self, records: &mut Records, base: Records) {
        records.caveats.absorb(base.caveats);
        (records.config, records.weights) = (base.config, base.weights);
        if matches!(self, Self::Adapter { .. }) {
            records.origin.base = Some(base.origin.id);
        }
        if base.origin.source == Source::Preset {
            records.origin.source = Source::Preset;
        }
    }
}
