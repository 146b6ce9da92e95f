//! What each kind of warning means for "it starts" and for a claim.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Caveat, Code};

/// From the least to the most that a warning takes away from an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Bearing {
    Footnote,
    Alert,
    /// A figure is assumed.
    Doubt,
    /// It runs, but what was sized is not what was asked for.
    Mismatch,
    /// Something that decides whether it runs cannot be judged.
    Unverified,
    /// The shell or the engine stops, whatever the memory.
    Refusal,
}

/// How much a warning matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// It describes the method, and is printed at the end of the answer.
    Footnote,
    /// It is printed on stderr, before the answer.
    Alert,
    /// An alert under which a claim may mislead, so that `check --strict` fails the claim.
    Doubt,
    /// An alert under which a claim is false or cannot be verified, so that `check` fails it.
    Fault,
}

impl Caveat {
    pub(crate) fn bearing(&self) -> Bearing {
        self.code().bearing()
    }
}

impl Code {
    /// Every code is listed, so that a new one cannot be left without a decision.
    #[rustfmt::skip]
    pub(crate) fn bearing(self) -> Bearing {
        use Code::*;
        match self {
            RuntimeAllowance | Untraced | TextOnly | CopiesLeftOut | Redacted | DefaultsTaken => Bearing::Footnote,
            OtherCheckpoint | ExpertsNotQuantized | RuleLeftOut | NoOwnFigure | NoEffect
            | DigitGrouping | Batch | CacheType | Sharding | GpuOrder | SlowCacheType
            | DraftVocabulary | HighFraction | Float32Fallback | EagerAttention | AdaptedExperts
            | NoBf16 | NotCuda | Preset | PresetUnchecked | Cached | TokenRejected | Trending
            | UploadsUnknown | LeftOut | WeightsLeftOut | DanglingLinks | DraftsLeftOut | OtherModels | Incomplete
            | Subfolder | OneFile | StaleIndex | UnreadableConfig | CardElsewhere | CardCatalog
            | ServicesLeftOut | NameCompleted | DriverFault | GpusLeftOut | GpuSize | TwoRigs
            | DamagedMarker | VisibleGpus | UnstatedContext | UnboundedContext => Bearing::Alert,
            // The verdict itself is `no` past the limit, unless the command really extends it.
            AssumedWeights | AssumedCache | AssumedCompute | NewerEngine | PastTheLimit | UnstatedQuant => Bearing::Doubt,
            Overridden | NoSuchFile | ContextCut | BatchCut | FewerSequences | NotBatched
            | Misread => Bearing::Mismatch,
            UnmodelledFlag | UncheckedFlag | NotExpanded | NoImplementation | MayNeedTrust | SeveralCommands
            | StartOrder | UnsizedServices | ServerVariable | OtherRelease | LaterArchitecture => Bearing::Unverified,
            UnknownFlag | RemovedFlag | RefusedFlag | Mistyped | BrokenLine | NoContainerGpu
            | AbsentGpu | UnloadableFormat | CannotLoad | NotAModel | MissingLayers
            | CacheCrash | PortTaken | NoGpuLeft => Bearing::Refusal,
        }
    }

    pub(crate) fn severity(self) -> Severity {
        match self.bearing() {
            Bearing::Footnote => Severity::Footnote,
            Bearing::Alert => Severity::Alert,
            Bearing::Doubt => Severity::Doubt,
            Bearing::Mismatch | Bearing::Unverified | Bearing::Refusal => Severity::Fault,
        }
    }
}

#[cfg(test)]
mod tests {
    use strum::{EnumMessage, VariantArray};

    use super::*;

    #[test]
    fn the_published_list_is_that_of_the_codes() {
        let mut page = "# Warnings\n\n<!-- Generated: UPDATE_DOCS=1 cargo test -->\n\n\
            Each of the JSON's `warnings` has one of these codes, and its `severity`. Codes are stable,\n\
            later releases may add more, and the messages may change. All but a footnote are printed on\n\
            stderr. A `fault` fails `check` and `explain --strict`.\n"
            .to_owned();
        for (bearing, heading) in [
            (Bearing::Refusal, "`fault`: it does not start"),
            (Bearing::Unverified, "`fault`: it cannot be judged, and only probably starts"),
            (Bearing::Mismatch, "`fault`: it runs, but not as was asked"),
            (Bearing::Doubt, "`doubt`: fails `check --strict`"),
            (Bearing::Alert, "`alert`"),
            (Bearing::Footnote, "`footnote`: printed at the end of the answer"),
        ] {
            page += &format!("\n## {heading}\n\n| Code | Meaning |\n|---|---|\n");
            for code in Code::VARIANTS.iter().filter(|code| code.bearing() == bearing) {
                let (name, meaning) = (<&str>::from(code), code.get_documentation().unwrap());
                page += &format!("| `{name}` | {meaning} |\n");
            }
        }
        crate::harness::assert_published("docs/warnings.md", &page);
    }
}
