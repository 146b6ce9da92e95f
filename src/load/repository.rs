//! What kind of repository a listing is, and its records.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::future::{join_all, try_join3};
use serde_json::Value;

use super::base::{self, ADAPTER_CONFIG, NeedsBase};
use super::paths::split;
use super::reader::Reader;
use super::selection::{Pick, Selection};
use super::shards::{FileSet, file_sets};
use super::{checkpoint, gguf, left_out, pipeline};
use crate::caveat::{Caveat, Caveats};
use crate::error::{Error, ErrorKind, Result, usage};
use crate::format::json::Object;
use crate::model::{MODELOPT_CONFIG, Origin, PROCESSOR_CONFIG, Records, StoredWeights};
use crate::source::Listing;
use crate::text::some_of;

const CONFIG: &str = "config.json";
const MISTRAL_CONFIG: &str = "params.json";
/// Other settings that engines read: NVIDIA's quantization, and the size of an image.
const POOLING_CONFIG: &str = "1_Pooling/config.json";
const SIDE_CONFIGS: [&str; 2] = [MODELOPT_CONFIG, PROCESSOR_CONFIG];

pub(super) type Found = (Records, Option<NeedsBase>);

pub(super) async fn read(
    reader: &Reader<'_>,
    origin: Origin,
    selection: &Selection<'_>,
) -> Result<Found> {
    let listing = reader.listing();
    let mut records = Records::empty(origin);
    records.has_pooling = listing.files.contains_key(POOLING_CONFIG);
    let folder = match selection.pick {
        Some(Pick::File(file)) if !gguf::is_gguf_path(file) => {
            read_single_file(reader, file, &mut records).await?;
            return Ok((records, None));
        }
        Some(Pick::Folder(folder)) => format!("{folder}/"),
        _ => String::new(),
    };
    let names_a_gguf = !matches!(selection.pick, None | Some(Pick::Folder(_)));
    if names_a_gguf || holds_gguf_only(listing, &folder) {
        let known = gguf::read(reader, selection, &mut records).await?;
        if !names_a_gguf {
            left_out::note(listing, &folder, &known, &mut records.caveats);
        }
        let has_headers = records.gguf.iter().any(|file| !file.headers.is_empty());
        return Ok((records, if has_headers { None } else { Some(NeedsBase::GgufPointers) }));
    }

    let weights_folder = folder_of_weights(listing, &folder);
    let has = |name: &str| listing.has(&format!("{weights_folder}{name}"));
    if weights_folder != folder {
        let lacks_config = !has(CONFIG) && listing.has(&format!("{folder}{CONFIG}"));
        records.caveats.add(Caveat::Subfolder { folder: weights_folder.to_string(), lacks_config });
    }
    records.origin.subfolder = weights_folder.strip_suffix('/').map(str::to_owned);
    let mut needs = None;
    let counted = if has(pipeline::INDEX) {
        pipeline::read(reader, weights_folder, &mut records).await?
    } else if has(ADAPTER_CONFIG) && whole_models(listing, weights_folder).next().is_none() {
        let (base, files) = base::read_adapter(reader, weights_folder, &mut records).await?;
        needs = Some(base);
        files
    } else {
        read_checkpoint(reader, [weights_folder, &folder], &mut records).await?
    };
    if needs.is_none()
        && records.config.is_none()
        && matches!(records.weights, StoredWeights::Absent)
    {
        return Err(no_model(listing, &folder));
    }
    left_out::note(listing, &folder, &counted, &mut records.caveats);
    Ok((records, needs))
}

/// The names of the files directly in `folder` that could hold a whole model's weights.
fn whole_models<'a>(listing: &'a Listing, folder: &'a str) -> impl Iterator<Item = &'a str> {
    let here = listing.paths().map(split).filter(move |(own, _)| *own == folder);
    let names = here.map(|(_, name)| name);
    names.filter(|name| checkpoint::is_readable(name) && !name.starts_with("adapter_"))
}

/// A stray safetensors file with no config, such as a VAE, does not hide the GGUF files beside it.
fn holds_gguf_only(listing: &Listing, folder: &str) -> bool {
    let has_config = listing.has(&format!("{folder}{CONFIG}"));
    let has_checkpoint =
        whole_models(listing, folder).any(|name| has_config || checkpoint::has_usual_name(name));
    let has_pipeline = listing.has(&format!("{folder}{}", pipeline::INDEX))
        && folders_with_weights(listing, folder).len() > 1;
    !has_checkpoint && !has_pipeline && gguf::is_present(listing, folder)
}

/// `folder` itself, unless it has no weights and exactly one folder below it has.
fn folder_of_weights<'a>(listing: &'a Listing, folder: &'a str) -> &'a str {
    let has = |folder: &str, name: &str| listing.has(&format!("{folder}{name}"));
    let holders = folders_with_weights(listing, folder);
    let [only] = holders[..] else { return folder };
    if has(folder, pipeline::INDEX) || has(folder, ADAPTER_CONFIG) {
        return folder;
    }
    // A config above describes the weights below only if they have a whole model's name.
    let is_described = has(only, CONFIG)
        || has(only, ADAPTER_CONFIG)
        || whole_models(listing, only).any(checkpoint::has_usual_name);
    let is_other_format = only.ends_with("original/");
    if !has(folder, CONFIG) || (is_described && !is_other_format) { only } else { folder }
}

fn folders_with_weights<'a>(listing: &'a Listing, folder: &'a str) -> Vec<&'a str> {
    let files = left_out::weights_files(listing, folder).map(split);
    let holders: BTreeSet<_> =
        files.filter(|(_, name)| checkpoint::is_readable(name)).map(|(own, _)| own).collect();
    holders.into_iter().collect()
}

/// Why nothing could be read, naming whatever weights there are.
fn no_model(listing: &Listing, folder: &str) -> Error {
    let config = format!("{folder}{CONFIG}");
    let holders = folders_with_weights(listing, folder);
    let unreadable: Vec<_> = left_out::weights_files(listing, folder).collect();
    let (cause, hint) = if !holders.is_empty() {
        (
            format!("the weights lie in several folders: {}", some_of(&holders)),
            "give the path or address of one folder or file; the parts of a pipeline add up",
        )
    } else if !unreadable.is_empty() {
        (
            format!("no model can be read from {}", some_of(&unreadable)),
            "give the model that they were made from, in safetensors or GGUF",
        )
    } else if !listing.dangling_links.is_empty() {
        (
            format!("these links lead to nothing: {}", some_of(&listing.dangling_links)),
            "download the files again, or copy the folder with `cp -L`",
        )
    } else {
        (
            "no weights or GGUF file either".to_owned(),
            "give the repository or folder that holds the model itself",
        )
    };
    Error::broken(config, format_args!("there is no such file, and {cause}")).with_hint(hint)
}

/// The weights are in the first of `folders`, and the config in the first that has one. Returns the
/// weights' files.
async fn read_checkpoint(
    reader: &Reader<'_>,
    folders: [&str; 2],
    records: &mut Records,
) -> Result<Vec<String>> {
    let mut side_caveats = Caveats::default();
    let (config, side_configs, (weights, files)) = try_join3(
        read_config(reader, folders),
        read_side_configs(reader, folders[0], &mut side_caveats),
        checkpoint::read(reader, folders[0], &mut records.caveats),
    )
    .await?;
    (records.config, records.side_configs, records.weights) = (config, side_configs, weights);
    records.caveats.absorb(&side_caveats);
    Ok(files)
}

async fn read_config(reader: &Reader<'_>, folders: [&str; 2]) -> Result<Option<(String, Object)>> {
    for folder in folders {
        for path in [CONFIG, MISTRAL_CONFIG].map(|name| format!("{folder}{name}")) {
            if let Some(config) = reader.config_if_present(&path).await? {
                return Ok(Some((path, with_model_type(config))));
            }
        }
    }
    Ok(None)
}

async fn read_side_configs(
    reader: &Reader<'_>,
    folder: &str,
    caveats: &mut Caveats,
) -> Result<BTreeMap<String, Object>> {
    let read = |name| async move { reader.config_if_present(&format!("{folder}{name}")).await };
    let mut configs = BTreeMap::new();
    for (name, result) in
        SIDE_CONFIGS.into_iter().zip(join_all(SIDE_CONFIGS.into_iter().map(read)).await)
    {
        match result {
            Ok(config) => configs.extend(config.map(|config| (name.to_owned(), config))),
            Err(error) if error.kind() == ErrorKind::Broken => {
                caveats.add(Caveat::UnreadableConfig(error));
            }
            Err(error) => return Err(error),
        }
    }
    Ok(configs)
}

/// Mistral's and Meta's own `params.json` names no type, and describes a Llama.
fn with_model_type(mut config: Object) -> Object {
    if ["dim", "n_layers", "n_heads"].iter().all(|key| config.contains_key(*key))
        && !config.contains_key("model_type")
    {
        config.insert("model_type".into(), "llama".into());
        config.entry("max_position_embeddings").or_insert(Value::Null);
    }
    config
}

async fn read_single_file(reader: &Reader<'_>, file: &str, records: &mut Records) -> Result<()> {
    if file.ends_with(checkpoint::SAFETENSORS) {
        // A shard is no model, so it stands for all of its set.
        let sets = file_sets(reader.listing().paths(), checkpoint::SAFETENSORS);
        let (set, alone) =
            (sets.iter().find(|set| set.files.iter().any(|it| it == file)), [file.to_owned()]);
        records.weights =
            checkpoint::records(reader, set.map_or(Ok(&alone[..]), FileSet::complete)?).await?;
        records.caveats.add(Caveat::OneFile);
    } else if file.to_lowercase().ends_with(".json") {
        let config = reader.config_if_present(file).await?;
        let config = config.ok_or_else(|| Error::broken(file, "there is no such file"))?;
        records.config = Some((file.to_owned(), with_model_type(config)));
    } else if reader.listing().has(file) && reader.starts_with_gguf_magic(file).await? {
        records.gguf = vec![gguf::read_unnamed(reader, file).await?];
    } else {
        let error = usage!("{file} is not a .json, .safetensors or .gguf file");
        return Err(error.with_hint("give its folder"));
    }
    Ok(())
}
