//! Whether a model has the files that its command would load.

use super::pasted::Pasted;
use crate::caveat::Caveat;
use crate::engine::Files;
use crate::model::Model;
use crate::quant::Quant;

pub(super) fn fault(pasted: &Pasted, model: &Model, quant: &Quant) -> Option<Caveat> {
    let (files, engine, id) = (pasted.parsed.files, pasted.engine, &model.origin.id);
    let is_gguf_in = |caveat: &Caveat| matches!(caveat, Caveat::WeightsLeftOut { paths, .. } if paths.iter().any(|it| it.ends_with(".gguf")));
    let why = match (files, quant) {
        (Files::Any | Files::Checkpoint, _) => return None,
        (_, Quant::File(index, _)) => match &model.gguf_files[*index] {
            file if !file.pieces.is_empty() => {
                format!("{engine} cannot load {} until its pieces are joined", file.path)
            }
            file if files == Files::OneGguf
                && crate::format::names::all_splits(&file.path).is_some() =>
            {
                format!("{engine} pulls no GGUF file that is split, as {} is", file.path)
            }
            _ => return None,
        },
        _ if !model.gguf_files.is_empty() => format!("{id} has no {quant} file"),
        // Beside a checkpoint, GGUF files are read only when one is named.
        _ if model.caveats.iter().any(is_gguf_in) => {
            let instead = "name one with :QUANT after the id";
            return Some(Caveat::unmodelled(
                format_args!("{engine}'s choice among the GGUF files"),
                instead,
            ));
        }
        _ => format!("{engine} loads only GGUF files, and {id} has none"),
    };
    Some(Caveat::CannotLoad(why))
}
