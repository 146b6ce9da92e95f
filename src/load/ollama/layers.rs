//! From a manifest's layers to a model's records.

use futures_util::future::{try_join_all, try_join4};
use serde_json::Value;

use crate::error::{Error, Result, usage};
use crate::format::json::Object;
use crate::format::manifest::{Blob, Manifest, PARAMS};
use crate::load::gguf;
use crate::load::reader::Reader;
use crate::model::{GgufRecords, Origin, Projector, Records, Source};
use crate::source::ollama::Name;
use crate::units::Bytes;

/// `path_of` gives a blob's path in the reader's listing.
pub(super) async fn read(
    reader: &Reader<'_>,
    manifest: &Manifest,
    name: &Name,
    path_of: impl Fn(&Blob) -> String,
) -> Result<Records> {
    let json = async |blob: &Option<Blob>| match blob {
        Some(blob) => Ok(reader.config_if_present(&path_of(blob)).await?.unwrap_or_default()),
        None => Ok(Object::new()),
    };
    let splits =
        manifest.model.iter().map(async |blob| gguf::read_unnamed(reader, &path_of(blob)).await);
    let projector = async {
        let Some(path) = manifest.projector.as_ref().map(&path_of) else { return Ok(None) };
        let header = reader.gguf(&path).await?;
        let bytes = header.tensors.iter().map(|tensor| tensor.bytes).sum();
        Ok(Some(Projector { path, bytes, header: Some(header) }))
    };
    let (splits, projector, config, params) =
        try_join4(try_join_all(splits), projector, json(&manifest.config), json(&manifest.params))
            .await?;

    let text =
        |key| config.get(key).and_then(Value::as_str).filter(|it| !matches!(*it, "" | "unknown"));
    let Some(mut file) = splits.into_iter().reduce(joined) else {
        return Err(if text("remote_host").is_some() {
            runs_in_the_cloud()
        } else if manifest.has_tensor_layers {
            usage!("it is for Ollama's MLX runner, which is not modelled")
                .with_hint(format_args!("choose a GGUF tag at {}", name.tags_page()))
        } else {
            Error::broken("its manifest", "there is no model layer")
        });
    };
    // Ollama's own files number their types in another way than llama.cpp's.
    if let Some(quant) = text("file_type") {
        file.quant = quant.to_owned();
    }
    let mut records = Records::empty(Origin::new(&name.to_string(), Source::Ollama, None));
    let adapters = manifest.adapters.iter().map(|blob| ("LoRA adapter", blob));
    for (kind, blob) in adapters.chain(manifest.draft.iter().map(|blob| ("draft model", blob))) {
        let size = Bytes::new(blob.size);
        records
            .caveats
            .weights_assumed(format!("Ollama also loads a {kind} of {size}, which is left out"));
    }
    records.side_configs.insert(PARAMS.to_owned(), params);
    Ok(Records { gguf: vec![file], projector, ..records })
}

fn joined(mut first: GgufRecords, later: GgufRecords) -> GgufRecords {
    first.size += later.size;
    first.headers.extend(later.headers);
    first
}

pub(super) fn runs_in_the_cloud() -> Error {
    usage!("this is a cloud model: it runs on Ollama's servers, and takes none of your memory")
        .with_hint("to size it for your own GPUs, give another of its tags, or its Hub id")
}
