//! The model, projector and draft that a command names.

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use super::flags;
use super::reader::ArgumentReader;
use crate::caveat::Caveat;
use crate::engine::llama_cpp::settings::{NO_MMPROJ, NO_MMPROJ_OFFLOAD};
use crate::error::Result;
use crate::format::names;
use crate::options::workload::{DRAFT, MMPROJ, QUANT};
use crate::quant::BitsPerWeight;

/// An `-ngld` from here up offloads every layer of any draft.
const WHOLE_DRAFT: u64 = 64;

pub(super) fn read(reader: &mut ArgumentReader) -> Result<()> {
    let (path, url) = (reader.value(flags::MODEL), reader.value(flags::MODEL_URL));
    let (repository, file) = (reader.value(flags::HF_REPO), reader.value(flags::HF_FILE));
    let projector = reader.value(flags::MMPROJ);
    let may_find_projector = reader.switch(flags::MMPROJ_AUTO) != Some(false);

    let has_projector = may_find_projector && (repository.is_some() || projector.is_some());
    let (model, quant) = if let Some(repository) = &repository {
        // Beside a repository, `-m` is an older way to name the file in it.
        let file = file.or(path);
        let tag = repository.split_once(':').map(|(_, tag)| tag.to_owned());
        let quant = file.as_deref().map_or(tag, quant_in).filter(|tag| tag != "latest");
        (Some(on_hub(repository, file.as_deref())), quant)
    } else if let Some(path) = url.or(path) {
        let quant = quant_in(&path);
        if has_projector && let Some(projector) = projector {
            reader.set(&MMPROJ, projector)?;
        }
        (Some(path), quant)
    } else {
        (None, None)
    };
    reader.parsed.model = model;
    if let Some(quant) = quant {
        reader.set(&QUANT, quant)?;
    }
    let is_in_ram = reader.switch(flags::MMPROJ_OFFLOAD) == Some(false);
    if !has_projector {
        reader.set(&NO_MMPROJ, true)?;
    } else if is_in_ram {
        reader.set(&NO_MMPROJ_OFFLOAD, true)?;
    }
    read_draft(reader)
}

fn read_draft(reader: &mut ArgumentReader) -> Result<()> {
    let (repository, file) = (reader.value(flags::DRAFT_REPO), reader.value(flags::DRAFT_MODEL));
    let methods = reader.values(flags::SPEC_TYPE).join(",");
    let draft = repository.map(|id| on_hub(&id, file.as_deref())).or(file);
    if let Some(layers) = reader.value(flags::DRAFT_GPU_LAYERS)
        && layers.parse().is_ok_and(|layers: u64| layers < WHOLE_DRAFT)
    {
        reader.note_unmodelled("-ngld", "the draft is sized whole on the model's GPUs");
    }
    match draft {
        Some(draft) => {
            // llama.cpp tells these kinds of draft by their files.
            let names_its_kind =
                ["mtp", "dflash"].iter().any(|it| draft.to_lowercase().contains(it));
            if !methods.contains("draft-") && !names_its_kind {
                let why = "without --spec-type, such as draft-simple, it is loaded and never used";
                reader.warn(Caveat::NoEffect { option: "the draft".into(), why: why.into() });
            }
            reader.set(&DRAFT, draft)
        }
        None if methods.contains("mtp") => reader.set(&DRAFT, "mtp"),
        None if methods.contains("draft-") => {
            reader.note_unmodelled(
                "--spec-type",
                "a draft file that llama.cpp finds by itself is not counted",
            );
            Ok(())
        }
        None => Ok(()),
    }
}

/// A repository, or one file of it, as MODEL is typed.
fn on_hub(repository: &str, file: Option<&str>) -> String {
    const RESERVED: &AsciiSet = &CONTROLS.add(b'%').add(b'?').add(b'#').add(b':').add(b' ');
    let Some(file) = file else { return repository.to_owned() };
    let id = repository.split(':').next().unwrap_or(repository);
    format!("hf.co/{id}/blob/main/{}", utf8_percent_encode(file, RESERVED))
}

/// The quantization in a GGUF file's name, such as `UD-Q4_K_XL`, or the size that it is named by.
fn quant_in(path: &str) -> Option<String> {
    let name = names::last_step(path).strip_suffix(".gguf")?;
    let by_size = || name.rsplit(['-', '_']).find(|word| BitsPerWeight::parse(word).is_some());
    names::gguf_quant(name).or_else(by_size).map(str::to_owned)
}
