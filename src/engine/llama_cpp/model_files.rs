//! How a command names the GGUF file that was sized, and how to get that file if it is not at hand.

use std::path::Path;

use super::checks;
use super::model::LlamaModel;
use crate::engine::{Engine, Note};
use crate::format::names;
use crate::model::{GgufFile, Model, Packing, Source, UploadFormat};
use crate::quant::{Quant, Recipe};
use crate::shell::{Action, Run, Script, Shell};

pub(super) enum Location {
    /// llama.cpp downloads it, along with the repository's projector unless told not to.
    Hub { repository: String, file: String, has_projector: bool },
    /// It is on the disk, or will be once the `preparation` has been followed.
    Disk { file: String, projector: Option<String>, preparation: Option<Note> },
}

/// That of an upload of a quantization that the model's own repository lacks.
pub(in crate::engine) fn upload_format(quant: &Quant) -> Option<UploadFormat> {
    let Quant::Recipe(recipe) = quant else { return None };
    Some(UploadFormat::Gguf(recipe.to_string()))
}

/// `None` if there is no file that this build would load.
pub(super) fn locate(llama: &LlamaModel, shell: Shell) -> Option<Location> {
    let (model, quant, build) = (llama.model, &llama.quant, llama.settings.build);
    let stem = &llama.stem;
    if checks::only_ollama_loads(model).is_some() {
        return None;
    }
    if let Quant::File(index, _) = quant {
        return own_file(model, &model.gguf_files[*index], shell);
    }
    if let Some(upload) = llama.upload {
        let (repository, file) = (upload.repository.clone(), upload.gguf_file()?.to_owned());
        return Some(Location::Hub { repository, file, has_projector: upload.has_projector });
    }
    if !checks::knows_architecture(model, build) || model.unloadable_format().is_some() {
        return None;
    }
    let file = format!("{stem}-{quant}.gguf");
    let preparation = match quant {
        Quant::Recipe(recipe) => conversion(model, *recipe, stem).map(|script| Note::MakeFile {
            engine: Engine::LlamaCpp,
            command: shell.script(&script),
        }),
        _ => None,
    };
    let preparation = Some(preparation.unwrap_or_else(|| Note::Placeholder {
        word: file.clone(),
        stands_for: "a GGUF file of the model, of which none was found".into(),
    }));
    Some(Location::Disk { file, projector: None, preparation })
}

/// Where a `path` of the model's listing is, once `file` is on the disk. It adds a forward slash,
/// which every system and shell takes as it is.
pub(in crate::engine) fn on_disk(model: &Model, file: &GgufFile, path: &str) -> String {
    let (origin, given) = (&model.origin, Path::new(&model.origin.id));
    let folder = if given.ends_with(&file.path) { given.parent().unwrap_or(given) } else { given };
    let folder = folder.display().to_string();
    if origin.source != Source::Local || folder.is_empty() || Path::new(path).is_absolute() {
        return path.to_owned();
    }
    format!("{}/{path}", folder.trim_end_matches(std::path::is_separator))
}

fn own_file(model: &Model, file: &GgufFile, shell: Shell) -> Option<Location> {
    let origin = &model.origin;
    let projector = model.projector.as_ref().map(|projector| projector.path.as_str());
    // `-hf` reads only the default branch, and only whole files.
    if origin.source == Source::Hub && origin.revision.is_none() && file.pieces.is_empty() {
        let (repository, file) = (origin.id.clone(), file.path.clone());
        return Some(Location::Hub { repository, file, has_projector: projector.is_some() });
    }
    // A model in Ollama's registry is not on the disk under any name.
    if origin.source == Source::Ollama && !Path::new(&file.path).is_absolute() {
        return None;
    }
    let on_disk = |path: &str| on_disk(model, file, path);
    let mut steps = Vec::new();
    if origin.source == Source::Hub {
        let mut download = Run::new("hf download");
        download.word(&origin.id).optional("--revision", origin.revision.as_ref());
        let whole = [names::all_splits(&file.path).unwrap_or(file.path.clone())];
        let wanted = if file.pieces.is_empty() { &whole[..] } else { &file.pieces };
        for path in wanted.iter().map(String::as_str).chain(projector) {
            download.option("--include", path);
        }
        download.option("--local-dir", ".");
        steps.push(Action::Run(download));
    }
    if !file.pieces.is_empty() {
        let pieces = file.pieces.iter().map(|piece| on_disk(piece)).collect();
        steps.push(Action::Join { pieces, path: on_disk(&file.path) });
    }
    let preparation = (!steps.is_empty())
        .then(|| Note::GetFiles { command: shell.script(&Script::from_iter(steps)) });
    Some(Location::Disk {
        file: on_disk(&file.path),
        projector: projector.map(on_disk),
        preparation,
    })
}

/// How to make the file, if this repository holds weights that the converter reads.
fn conversion(model: &Model, recipe: Recipe, stem: &str) -> Option<Script> {
    let origin = &model.origin;
    let is_readable = matches!(model.packing, None | Some(Packing::Fp8 | Packing::Mxfp4));
    let is_plain = origin.base.is_none() && origin.subfolder.is_none() && origin.revision.is_none();
    if !is_readable || !is_plain || !model.gguf_files.is_empty() || origin.source == Source::Manual
    {
        return None;
    }
    let is_quantized = !matches!(recipe, Recipe::F32 | Recipe::F16 | Recipe::BF16);
    let converted = if is_quantized { Recipe::BF16 } else { recipe };
    let mut convert = Run::new("python convert_hf_to_gguf.py");
    convert
        .switch("--remote", origin.source != Source::Local)
        .word(&origin.id)
        .option("--outtype", converted.to_string().to_lowercase())
        .option("--outfile", format_args!("{stem}-{converted}.gguf"));
    let mut quantize = Run::new("llama-quantize");
    quantize
        .optional("--imatrix", recipe.needs_importance_matrix().then_some("IMATRIX"))
        .word(format_args!("{stem}-{converted}.gguf"))
        .word(format_args!("{stem}-{recipe}.gguf"))
        .word(recipe);
    Some([convert].into_iter().chain(is_quantized.then_some(quantize)).collect())
}
