//! The quantizations of a GGUF repository, reading no more vocabularies than it must.

mod choice;
mod names;
mod purpose;

use std::collections::BTreeMap;

use futures_util::future::try_join;

use self::choice::SizedFile;
pub(super) use self::names::{NamedFile, is_draft_word, is_gguf_path, named_files};
pub(super) use self::purpose::Purpose;
use super::reader::{Reader, Record};
use super::selection::{Pick, Selection};
use super::shards::FileSet;
use crate::caveat::{Caveat, Caveats};
use crate::error::{ErrorKind, Result};
use crate::format::gguf::Header;
use crate::format::names::quant_span;
use crate::model::{GgufRecords, Projector, Records, Source};
use crate::source::Listing;

/// Up to this many files, each one's own header is read.
const FEW: usize = 4;

/// Whether a GGUF model lies in `folder`, which is empty or ends in a slash, or below it.
pub(super) fn is_present(listing: &Listing, folder: &str) -> bool {
    let files = named_files(listing.paths().filter(|path| path.starts_with(folder)));
    files.iter().any(|file| !file.is_projector() && !file.is_importance_matrix())
}

/// Fills in the GGUF files and the projector. Returns the paths of every GGUF file that it knows
/// the purpose of, since it has said what there is to say about those.
pub(super) async fn read(
    reader: &Reader<'_>,
    selection: &Selection<'_>,
    records: &mut Records,
) -> Result<Vec<String>> {
    let mut sized = Vec::new();
    for name in named_files(reader.listing().paths()) {
        let size = reader.total_size(&name.set.files).await?;
        sized.push((name, size));
    }
    let mut files = choice::candidates(sized);
    let is_one_file = matches!(selection.pick, Some(Pick::File(_) | Pick::Draft(_)));
    // llama.cpp looks for a projector only when it downloads the model.
    let is_local_file = is_one_file && records.origin.source == Source::Local;
    let wants_projector = !selection.is_draft && !is_local_file;

    // A header can show that a file is not the model after all, and then the choice is made again.
    let (picked, rows, mut headers, projector) = loop {
        let picked = choice::picked(&files, selection.pick)?;
        let rows = rows_among(&files, &picked, selection, &reader.listing().id);
        let to_read = to_read(&files, &rows, selection.quants);
        let projector = match choice::usual(&files, &to_read) {
            Some(at) if wants_projector && files[at].purpose == Purpose::Model => {
                choice::projector(&files, &files[at].name)
            }
            _ => None,
        };
        let (headers, projector) =
            try_join(read_headers(reader, &files, &to_read), read_projector(reader, projector))
                .await?;
        if is_one_file || !correct_purposes(&mut files, &headers) {
            break (picked, rows, headers, projector);
        }
    };

    if !selection.is_draft {
        note_left_out(&files, &picked, &rows, &mut records.caveats);
        if !is_one_file && !selection.has_draft {
            note_drafts(&files, &rows, &mut records.caveats);
        }
        if let Some((&at, own)) = headers.first_key_value() {
            note_purpose(&files[at].name.path(), Purpose::of_headers(own), &mut records.caveats);
        }
    }
    records.projector = projector;
    records.gguf =
        rows.iter().map(|at| row(&files[*at], headers.remove(at).unwrap_or_default())).collect();
    Ok(files.into_iter().flat_map(|file| file.name.set.files).collect())
}

/// A file that is known by its first bytes, such as one of Ollama's blobs.
pub(super) async fn read_unnamed(reader: &Reader<'_>, path: &str) -> Result<GgufRecords> {
    let header = reader.gguf(path).await?;
    let set = FileSet { stem: path.to_owned(), files: vec![path.to_owned()], missing: None };
    let quant = match purpose::declared_quant(&header) {
        Some(quant) => quant.to_owned(),
        None if quant_span(path).is_some() => NamedFile::new(set).quant,
        None => "GGUF".to_owned(),
    };
    let size = reader.true_size(path).await?;
    Ok(GgufRecords {
        quant,
        path: path.to_owned(),
        pieces: Vec::new(),
        size,
        headers: vec![header],
    })
}

/// Sets aside each small file whose header shows that it is not the model. True if there was one.
fn correct_purposes(files: &mut [SizedFile], headers: &BTreeMap<usize, Vec<Header>>) -> bool {
    let full_sized = headers.iter().find(|(at, _)| !files[**at].is_small);
    let reference = full_sized.and_then(|(_, splits)| splits.first());
    let mut has_changed = false;
    for (&at, splits) in headers {
        let file = &mut files[at];
        if file.purpose != Purpose::Model || !file.is_small {
            continue;
        }
        file.purpose = match (Purpose::of_headers(splits), splits.first(), reference) {
            (Purpose::Model, Some(own), Some(main)) if !purpose::are_one_model(own, main) => {
                Purpose::OtherModel
            }
            (purpose, ..) => purpose,
        };
        has_changed |= file.purpose != Purpose::Model;
    }
    has_changed
}

/// The files that become the table's rows. An incomplete one stays only if all are, to be reported.
fn rows_among(
    files: &[SizedFile],
    picked: &[usize],
    selection: &Selection<'_>,
    repository: &str,
) -> Vec<usize> {
    let mut rows = choice::of_one_model(files, picked, repository);
    let is_complete = |at: &usize| files[*at].name.set.missing.is_none();
    if rows.iter().any(is_complete) {
        rows.retain(is_complete);
    }
    if selection.is_draft {
        return choice::usual(files, &rows).into_iter().collect();
    }
    rows
}

/// The rows whose own headers are read.
fn to_read(files: &[SizedFile], rows: &[usize], quants: &[String]) -> Vec<usize> {
    let mut chosen: Vec<_> =
        quants.iter().flat_map(|quant| choice::with_tag(files, rows, quant)).collect();
    chosen.sort_unstable();
    chosen.dedup();
    if chosen.is_empty() {
        chosen = rows.to_vec();
    }
    if chosen.len() > FEW {
        chosen = choice::usual(files, &chosen).into_iter().collect();
    }
    // A file that is too small to be this model is not taken on trust.
    if rows.iter().any(|&at| !files[at].is_small) {
        let doubtful = rows.iter().filter(|at| files[**at].is_small && !chosen.contains(at));
        let doubtful: Vec<_> = doubtful.take(FEW).collect();
        chosen.extend(doubtful);
    }
    chosen
}

/// The headers of each file's splits, by the file's index. LFS pointers have none.
async fn read_headers(
    reader: &Reader<'_>,
    files: &[SizedFile],
    indexes: &[usize],
) -> Result<BTreeMap<usize, Vec<Header>>> {
    let parts = indexes.iter().map(|&at| files[at].name.parts()).collect::<Result<Vec<_>>>()?;
    let read =
        reader.ggufs(&parts).await?.into_iter().map(|splits| {
            splits.into_iter().map(header_of).collect::<Option<_>>().unwrap_or_default()
        });
    Ok(indexes.iter().copied().zip(read).collect())
}

async fn read_projector(
    reader: &Reader<'_>,
    file: Option<&SizedFile>,
) -> Result<Option<Projector>> {
    let Some(file) = file else { return Ok(None) };
    let path = file.name.path();
    let header = match reader.projector(&path).await {
        Ok(record) => header_of(record),
        // Its size is still known, and the engine says what it has to assume.
        Err(error) if error.kind() == ErrorKind::Broken => None,
        Err(error) => return Err(error),
    };
    Ok(Some(Projector { path, bytes: file.size, header }))
}

fn header_of(record: Record) -> Option<Header> {
    if let Record::Gguf(header) = record { Some(header) } else { None }
}

fn row(file: &SizedFile, headers: Vec<Header>) -> GgufRecords {
    let name = &file.name;
    let pieces = if name.is_in_pieces { name.set.files.clone() } else { Vec::new() };
    GgufRecords { quant: name.quant.clone(), path: name.path(), pieces, size: file.size, headers }
}

fn note_left_out(files: &[SizedFile], picked: &[usize], rows: &[usize], caveats: &mut Caveats) {
    let mut others = Vec::new();
    for (at, file) in files.iter().enumerate() {
        let is_set_aside = matches!(file.purpose, Purpose::Adapter | Purpose::OtherModel);
        if rows.contains(&at) || !(picked.contains(&at) || is_set_aside) {
            continue;
        }
        match &file.name.set.missing {
            Some(part) => caveats.add(Caveat::Incomplete { part: part.clone() }),
            None => others.push(file.name.path()),
        }
    }
    if !others.is_empty() {
        caveats.add(Caveat::OtherModels(others));
    }
}

fn note_drafts(files: &[SizedFile], rows: &[usize], caveats: &mut Caveats) {
    let drafts = files.iter().enumerate();
    let drafts = drafts.filter(|(at, file)| file.purpose == Purpose::Draft && !rows.contains(at));
    let drafts: Vec<_> = drafts.map(|(_, file)| file.name.path()).collect();
    if !drafts.is_empty() {
        caveats.add(Caveat::DraftsLeftOut(drafts));
    }
}

/// Warns when the file that is sized is not a model that runs by itself.
fn note_purpose(path: &str, purpose: Purpose, caveats: &mut Caveats) {
    let what = match purpose {
        Purpose::Model | Purpose::OtherModel => return,
        Purpose::Draft => "a draft for speculative decoding; give it as --draft beside its model",
        Purpose::Projector => "a projector, which is loaded beside its model",
        Purpose::ImportanceMatrix => "an importance matrix, which is only used for quantizing",
        Purpose::Adapter => "an adapter, which is loaded beside its model",
    };
    caveats.add(Caveat::NotAModel { path: path.into(), what });
}
