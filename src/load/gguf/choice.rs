//! Which of a repository's GGUF files are the model, and which are drafts, projectors or others.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::names::NamedFile;
use super::purpose::Purpose;
use crate::error::{Error, Result, usage};
use crate::format::names::words;
use crate::load::selection::Pick;
use crate::units::Bytes;

/// The quantizations that llama.cpp's `-hf` takes when none is named, the preferred first.
const DEFAULT_QUANTS: [&str; 2] = ["Q4_K_M", "Q8_0"];

/// A GGUF file, with what its size adds to what its name says.
pub(super) struct SizedFile {
    pub name: NamedFile,
    pub size: Bytes,
    /// Whether it has under half the parameters of the repository's largest model.
    pub is_small: bool,
    pub purpose: Purpose,
}

/// Gives each file the purpose that its name and size suggest. Its header may correct that.
pub(super) fn candidates(files: Vec<(NamedFile, Bytes)>) -> Vec<SizedFile> {
    let largest = files.iter().map(|(name, size)| parameter_bounds(name, *size).0).max();
    let candidates = files.into_iter().map(|(name, size)| {
        let is_small = parameter_bounds(&name, size).1 < largest.unwrap_or(0) / 2;
        let purpose = if name.is_projector() {
            Purpose::Projector
        } else if name.is_importance_matrix() || (is_small && name.mentions_importance_matrix()) {
            Purpose::ImportanceMatrix
        } else if is_small && name.has_draft_word() {
            Purpose::Draft
        } else {
            Purpose::Model
        };
        SizedFile { name, size, is_small, purpose }
    });
    candidates.collect()
}

/// Roughly the fewest and the most parameters that a file of this size and quantization holds.
fn parameter_bounds(name: &NamedFile, size: Bytes) -> (u64, u64) {
    let (fewest_bits, most_bits) = match name.nominal_bits() {
        Some(bits @ 16..) => (bits, bits),
        // Scales, and the tensors that are kept wider, add up to two bits a weight.
        Some(bits) => (bits.max(1), bits + 2),
        None => (4, 32),
    };
    ((size * 8 / most_bits).get(), (size * 8 / fewest_bits).get())
}

/// The indexes of the files that `pick` stands for. They may be of several models.
pub(super) fn picked(files: &[SizedFile], pick: Option<&Pick>) -> Result<Vec<usize>> {
    let matching = |matches: &dyn Fn(&SizedFile) -> bool| -> Vec<usize> {
        (0..files.len()).filter(|&at| matches(&files[at])).collect()
    };
    let is_model = |file: &SizedFile| file.purpose == Purpose::Model;
    let (asked, found) = match pick {
        None => return Ok(matching(&is_model)),
        Some(Pick::Quant(tag)) => (tag, with_tag(files, &matching(&is_model), tag)),
        Some(Pick::File(path)) => (
            path,
            matching(&|file| file.name.set.files.contains(path) || file.name.path() == *path),
        ),
        Some(Pick::Folder(folder)) => {
            let is_inside =
                |file: &SizedFile| file.name.folder().starts_with(&format!("{folder}/"));
            let models = matching(&|file| is_inside(file) && is_model(file));
            let drafts = matching(&|file| is_inside(file) && file.purpose == Purpose::Draft);
            (folder, if models.is_empty() { drafts } else { models })
        }
        Some(Pick::Draft(name)) => {
            let found = matching(&|file| {
                let path = file.name.path();
                let is_of_the_kind = file.purpose == Purpose::Draft && file.name.has_word(name);
                is_of_the_kind || path == *name || path.ends_with(&format!("/{name}"))
            });
            if found.is_empty() {
                return Err(no_such_draft(files, name));
            }
            (name, found)
        }
    };
    if !found.is_empty() {
        return Ok(found);
    }
    let quants: Vec<_> =
        files.iter().filter(|file| is_model(file)).map(|file| file.name.quant.as_str()).collect();
    let error = usage!("there is no GGUF file for {asked}");
    Err(match pick {
        _ if !quants.is_empty() => error.with_hint(format_args!("it has {}", quants.join(", "))),
        Some(Pick::Quant(_)) => {
            error.with_hint(format_args!("for a prediction, use --quant {asked}"))
        }
        _ => error,
    })
}

/// Of the files at `among`, those of exactly this quantization, or else the first with the tag.
pub(super) fn with_tag(files: &[SizedFile], among: &[usize], tag: &str) -> Vec<usize> {
    let is_exact = |at: &usize| files[*at].name.quant.eq_ignore_ascii_case(tag);
    if among.iter().any(is_exact) {
        return among.iter().copied().filter(is_exact).collect();
    }
    among.iter().copied().find(|&at| files[at].name.has_tag(tag)).into_iter().collect()
}

fn no_such_draft(files: &[SizedFile], name: &str) -> Error {
    let drafts = files.iter().filter(|file| file.purpose == Purpose::Draft);
    let drafts: Vec<_> = drafts.map(|file| file.name.path()).collect();
    let error = usage!("there is no draft file for {name}");
    if drafts.is_empty() {
        error.with_hint("give --draft a smaller model's id or path")
    } else {
        error.with_hint(format_args!("it has {}", drafts.join(", ")))
    }
}

/// One file for each quantization of one model, since a header cannot speak for another model's
/// files. That model is the one that the repository is named after, or else the one with the most
/// bytes.
pub(super) fn of_one_model(files: &[SizedFile], among: &[usize], repository: &str) -> Vec<usize> {
    let name = repository.trim_end_matches(['/', '\\']).rsplit(['/', '\\']).next();
    let namesake: String = words(name.unwrap_or_default()).filter(|word| word != "gguf").collect();
    let mut bytes_by_model = BTreeMap::<String, Bytes>::new();
    for &at in among {
        *bytes_by_model.entry(files[at].name.model_key()).or_default() += files[at].size;
    }
    let ranked = bytes_by_model.into_iter().rev();
    let Some((main, _)) = ranked.max_by_key(|(model, bytes)| (*model == namesake, *bytes)) else {
        return Vec::new();
    };
    let mut own: Vec<_> =
        among.iter().copied().filter(|&at| files[at].name.model_key() == main).collect();
    own.sort_by_key(|&at| {
        let SizedFile { name, is_small, .. } = &files[at];
        let flaws =
            (name.set.missing.is_some(), *is_small, name.is_in_pieces, name.has_draft_word());
        (&name.quant, flaws)
    });
    own.dedup_by_key(|at| &files[*at].name.quant);
    own.sort_unstable();
    own
}

/// The file that most people take, which is also the one that llama.cpp takes unasked.
pub(super) fn usual(files: &[SizedFile], among: &[usize]) -> Option<usize> {
    among.iter().copied().min_by_key(|&at| {
        let name = &files[at].name;
        let place = DEFAULT_QUANTS.iter().position(|quant| *quant == name.quant);
        (place.unwrap_or(DEFAULT_QUANTS.len()), name.set.files.len())
    })
}

/// The projector that llama.cpp's `-hf` loads with `model`: the one in the nearest folder above
/// it, then the one whose bits are nearest (`find_best_sibling` in `common/download.cpp`).
pub(super) fn projector<'a>(files: &'a [SizedFile], model: &NamedFile) -> Option<&'a SizedFile> {
    let projectors = files.iter().filter(|file| file.purpose == Purpose::Projector);
    projectors.filter(|file| !file.name.is_in_pieces).min_by_key(|file| {
        let folder = file.name.folder();
        let depth = if model.folder().starts_with(folder) { Some(folder.len()) } else { None };
        let [own, wanted] = [&file.name, model].map(|name| name.nominal_bits().unwrap_or(0));
        (Reverse(depth), own.abs_diff(wanted))
    })
}
