//! What kind of draft for speculative decoding a model is.

use super::{Model, Place};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DraftKind {
    /// Multi-token-prediction layers: the target's own, or those in a file beside it.
    Mtp,
    /// A head that reads the target's last hidden state, and shares its embedding.
    Eagle,
    /// The same, reading three of the target's layers.
    Eagle3,
    /// A head that drafts a block of tokens at once.
    DFlash,
    /// A whole, smaller model.
    Model,
}

impl DraftKind {
    /// A head has a matrix `fc` that reads the target's hidden states: two for EAGLE, three for EAGLE-3.
    pub(crate) fn of(draft: &Model) -> Self {
        let class = draft.architecture.as_deref().unwrap_or_default().to_lowercase();
        let mut outside_layers = draft.loaded().filter(|it| it.layer().is_none());
        let fusion = outside_layers.find(|it| it.place != Place::Tower && it.leaf() == "fc");
        let reads_three = fusion.is_some_and(|it| it.cols == 3 * draft.dims.hidden);
        let has_own_vocabulary = draft.config.get("draft_vocab_size").is_some();
        let holds_only_mtp =
            draft.prediction_layers > 0 && draft.tensors.iter().all(|it| it.layer().is_none());
        let cases = [
            (class.contains("dflash"), Self::DFlash),
            (class.contains("eagle3") || reads_three || has_own_vocabulary, Self::Eagle3),
            (class.contains("eagle") || fusion.is_some(), Self::Eagle),
            (holds_only_mtp || class.contains("assistant"), Self::Mtp),
        ];
        cases.into_iter().find(|(applies, _)| *applies).map_or(Self::Model, |(_, kind)| kind)
    }
}
