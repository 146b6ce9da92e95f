//! A diffusers pipeline: one variant of each of its components.

use futures_util::future::try_join_all;

use super::checkpoint;
use super::reader::Reader;
use crate::caveat::Caveats;
use crate::error::{Error, Result};
use crate::format::safetensors::Entry;
use crate::model::{Component, Records, StoredWeights};
use crate::text::{contains_any, printable};
use crate::units::Bytes;

pub(super) const INDEX: &str = "model_index.json";

/// Fills in the pipeline's weights and components, and returns the files that hold them.
pub(super) async fn read(
    reader: &Reader<'_>,
    folder: &str,
    records: &mut Records,
) -> Result<Vec<String>> {
    let path = format!("{folder}{INDEX}");
    let index = reader.config_if_present(&path).await?.unwrap_or_default();
    // A component is `"name": ["library", "Class"]`.
    let declared = index.iter().filter_map(|(name, value)| Some((name, value[1].as_str()?)));
    let components = declared.map(async |(name, class)| {
        let mut caveats = Caveats::default();
        let (weights, files) =
            checkpoint::read(reader, &format!("{folder}{name}/"), &mut caveats).await?;
        Ok::<_, Error>((name, class, weights, files, caveats))
    });
    let (mut entries, mut unread, mut counted) = (Vec::new(), Bytes::ZERO, Vec::new());
    for (name, class, weights, files, caveats) in try_join_all(components).await? {
        records.caveats.absorb(&caveats);
        let (parameters, bytes) = match weights {
            StoredWeights::Headers(own) => {
                let elements =
                    own.iter().map(|entry| entry.elements().saturating_mul(entry.copies));
                let parameters = elements.fold(0, u64::saturating_add);
                let bytes = own.iter().map(|entry| entry.bytes).sum();
                let renamed =
                    |entry: Entry| Entry { name: format!("{name}.{}", entry.name), ..entry };
                entries.extend(own.into_iter().map(renamed));
                (parameters, bytes)
            }
            StoredWeights::SizeOnly(size) => {
                unread += size;
                // diffusers saves float32, unless the file's name gives a variant.
                let is_half = files.iter().any(|file| contains_any(file, &[".fp16", ".bf16"]));
                (size.get() / if is_half { 2 } else { 4 }, size)
            }
            StoredWeights::Absent => {
                // Schedulers and tokenizers have no weights, and no file of this name.
                if reader.listing().has(&format!("{folder}{name}/config.json")) {
                    records.caveats.weights_assumed(format!(
                        "the pipeline's {name} has no weights that can be read, and is not counted"
                    ));
                }
                continue;
            }
        };
        let (name, class) = (printable(name), printable(class));
        records.components.push(Component { name, class, parameters, bytes });
        counted.extend(files);
    }
    records.config = Some((path, index));
    records.weights = match unread {
        Bytes::ZERO if entries.is_empty() => StoredWeights::Absent,
        Bytes::ZERO => StoredWeights::Headers(entries),
        _ => StoredWeights::SizeOnly(unread + entries.iter().map(|entry| entry.bytes).sum()),
    };
    Ok(counted)
}
