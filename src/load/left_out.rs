//! Names the weights files that an answer does not count, so that none is dropped in silence.

use std::collections::BTreeSet;

use super::paths::split;
use super::{checkpoint, gguf, pipeline};
use crate::caveat::{Caveat, Caveats};
use crate::source::Listing;

const WEIGHTS_EXTENSIONS: [&str; 15] = [
    "bin", "ckpt", "engine", "h5", "keras", "msgpack", "nemo", "npz", "onnx", "ot", "pdparams",
    "pt", "pth", "safetensors", "tflite",
];
/// How the names start of files that share those extensions and hold no weights.
const NOT_WEIGHTS: [&str; 7] =
    ["optimizer", "rng_state", "scaler", "scheduler", "tokenizer", "training_args", "vocab"];
/// Folders in which publishers keep the same model in another format.
const COPY_FOLDERS: [&str; 5] = ["coreml", "metal", "onnx", "openvino", "original"];
/// The names under which other frameworks save the same model.
const COPY_STEMS: [&str; 4] = ["flax_model", "openvino_model", "rust_model", "tf_model"];

/// Warns of the weights in or below `folder` that are not among the `counted` files.
pub(super) fn note(listing: &Listing, folder: &str, counted: &[String], caveats: &mut Caveats) {
    note_dangling_links(listing, folder, caveats);
    let counted_folders: BTreeSet<_> = counted.iter().map(|path| split(path).0).collect();
    let is_pipeline = listing.has(&format!("{folder}{}", pipeline::INDEX));
    let is_copy = |path: &&str| {
        let (own_folder, name) = split(path);
        let has_usual_name = checkpoint::has_usual_name(name)
            || COPY_STEMS.iter().any(|stem| name.starts_with(stem));
        let is_alike = has_usual_name && counted_folders.contains(own_folder);
        // Beside a pipeline's index lie the same components as single files, for other programs.
        let is_single_file = is_pipeline && own_folder == folder;
        !counted.is_empty()
            && !gguf::is_gguf_path(path)
            && (is_alike || is_single_file || is_copy_folder(&own_folder[folder.len()..]))
    };
    let counted: BTreeSet<_> = counted.iter().map(String::as_str).collect();
    let uncounted = weights_files(listing, folder).filter(|path| !counted.contains(path));
    let (copies, others): (Vec<_>, Vec<_>) =
        uncounted.map(str::to_owned).partition(|it| is_copy(&it.as_str()));
    if !copies.is_empty() {
        caveats.add(Caveat::CopiesLeftOut(copies));
    }
    if others.is_empty() {
        return;
    }
    let next_step = if others.iter().any(|path| path.ends_with(".gguf")) {
        "name a GGUF file, or add :QUANT to the id, to size that"
    } else if others.iter().any(|path| checkpoint::is_readable(split(path).1)) {
        "give a file's or a folder's own path or address to size that"
    } else {
        "only safetensors, GGUF and PyTorch's usual files can be read"
    };
    caveats.add(Caveat::WeightsLeftOut {
        paths: others,
        is_from_config: counted.is_empty(),
        next_step,
    });
}

fn note_dangling_links(listing: &Listing, folder: &str, caveats: &mut Caveats) {
    let links = listing.dangling_links.iter().filter(|path| path.starts_with(folder));
    let links: Vec<_> =
        links.filter(|path| is_weights(path) || path.ends_with(".json")).cloned().collect();
    if !links.is_empty() {
        caveats.add(Caveat::DanglingLinks(links));
    }
}

pub(super) fn weights_files<'a>(
    listing: &'a Listing,
    folder: &'a str,
) -> impl Iterator<Item = &'a str> {
    listing.paths().filter(move |path| path.starts_with(folder) && is_weights(path))
}

fn is_weights(path: &str) -> bool {
    let name = split(path).1.to_lowercase();
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let is_unfinished_gguf = name.contains(".gguf") && matches!(extension, "part" | "incomplete");
    (WEIGHTS_EXTENSIONS.contains(&extension) || gguf::is_gguf_path(&name) || is_unfinished_gguf)
        && !NOT_WEIGHTS.iter().any(|start| name.starts_with(start))
}

fn is_copy_folder(folder: &str) -> bool {
    folder.split('/').any(|step| COPY_FOLDERS.contains(&step) || step.starts_with("checkpoint-"))
}
