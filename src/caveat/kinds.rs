//! Every kind of warning. A variant's name is its code, and its comment is its line in
//! `docs/warnings.md`. `bearing.rs` says what each means for a verdict, and
//! `report/words/caveats.rs` has the messages.

use super::Phrase;
use crate::error::Error;
use crate::units::{Bytes, Tokens};

/// Something that the reader of an answer should know.
#[derive(Clone, Debug, PartialEq, strum::EnumDiscriminants)]
#[strum_discriminants(name(Code), derive(strum::IntoStaticStr))]
#[strum_discriminants(strum(serialize_all = "kebab-case"))]
#[cfg_attr(test, strum_discriminants(derive(strum::EnumMessage, strum::VariantArray)))]
#[cfg_attr(not(feature = "native"), allow(dead_code, reason = "some are about local files"))]
pub(crate) enum Caveat {
    /// The weights' size is a guess. The message says what was not understood
    AssumedWeights(Phrase),
    /// The KV cache's size is a guess
    AssumedCache(Phrase),
    /// The working memory is a guess
    AssumedCompute(Phrase),
    /// What every total assumes for the GPU's runtime
    RuntimeAllowance(Phrase),
    /// A part of training is sized from its format or its source, and was not traced
    Untraced { parts: &'static str, basis: &'static str },
    /// The figures leave out an image or audio encoder
    TextOnly(&'static str),
    /// The version asked for is newer than the one modelled
    NewerEngine { asked: String, modelled: String },
    /// An image's tag names a release that is not modelled
    OtherRelease { asked: String, modelled: String },
    /// The figures are for a copy of the model in another format
    OtherCheckpoint { stored: String, sized: String },
    /// The GGUF repository has no such quantization, so its size is predicted
    NoSuchFile { quant: String },
    /// bitsandbytes leaves fused experts at 16 bits
    ExpertsNotQuantized,
    /// Typed dimensions replace the model's own
    Overridden { own_parameters: Option<u64> },
    /// `rules` lacks a dimension that a rule needs
    RuleLeftOut { rule: String, needs: Vec<&'static str> },
    /// `rules` has no figure of its own to compare
    NoOwnFigure { quant: String, cause: Error },

    /// An option cannot take effect here. The message names it, and says why
    NoEffect { option: String, why: Phrase },
    /// How a comma in `--context` was read
    DigitGrouping { typed: String, is_one_number: bool },
    /// A context is longer than the model declares
    PastTheLimit { context: Tokens, limit: Tokens },
    /// Ollama cuts the context to the model's limit
    ContextCut { limit: Tokens },
    /// `--batch` is so large that llama.cpp's `-b` was probably meant
    Batch(u64),
    /// The engine's settings let fewer sequences run at once than `--batch`
    BatchCut { batch: u64, most: u64, flag: &'static str },
    /// The engine or the command runs fewer sequences than `--batch`, and the figures are for those
    FewerSequences { batch: u64, most: u64, why: String },
    /// The engine keeps its KV cache in another type than `--kv-type`
    CacheType { engine: String, quant: String, used: String },
    /// `--sharding` does nothing on one GPU
    Sharding,
    /// CUDA may number the GPUs in another order than `nvidia-smi`
    GpuOrder,
    /// `nvidia-smi` failed or complained, and `--gpu auto` took what it could find
    DriverFault(String),
    /// `--gpu auto` left out cards of another vendor, or of unknown size
    GpusLeftOut(Vec<String>),
    /// The driver does not tell which size of a card this is, so the smaller was taken
    GpuSize { taken: String, other: String },
    /// A comma in `--gpu` was read as parting two rigs
    TwoRigs { typed: String, one: String },

    /// The engine cannot load this checkpoint, so there is no command
    UnloadableFormat(String),
    /// The engine has no code for this model, or does not read its files
    CannotLoad(String),
    /// The engine's own code for this model came with a later release than the one asked for
    LaterArchitecture { architecture: String, first: String },
    /// The engine has no code of its own for this model, and may not run it with other code
    NoImplementation { engine: String, architecture: String },
    /// The weights hold only some of the config's layers
    MissingLayers { stored: usize, declared: usize },
    /// The model may need its repository's own code, which the command does not allow
    MayNeedTrust,
    /// llama.cpp's stock CUDA build has no fast kernel for these cache types
    SlowCacheType { keys: String, values: String },
    /// The draft model's vocabulary differs, so it will not be used
    DraftVocabulary { draft: u64, model: u64 },
    /// mlx-lm crashes on a quantized cache for this model
    CacheCrash(String),
    /// mlx-lm's server answers one request at a time with these settings
    NotBatched,
    /// SGLang's `--mem-fraction-static` leaves little for activations
    HighFraction { fraction: f64, left: Bytes },
    /// vLLM loads the model as float32, since the GPU has no bfloat16
    Float32Fallback,

    /// transformers has only eager attention for this model type
    EagerAttention,
    /// PEFT also adapts the experts, and keeps a merged copy of them
    AdaptedExperts,
    /// The GPU has no bfloat16, and the message names what takes its place
    NoBf16 { rig: String, instead: &'static str },
    /// Training is sized for CUDA, and the rig is not NVIDIA's
    NotCuda,

    /// The name has no owner, and was taken for the only model of that name
    NameCompleted { typed: String, id: String },
    /// The Hub could not be read, so a built-in preset answered
    Preset(Error),
    /// That preset was not checked against the published config
    PresetUnchecked { id: String, source: String },
    /// The answer is from an earlier run, and the model may have changed
    Cached { cause: Error, place: &'static str },
    /// The Hub rejected the token, and the model was read without it
    TokenRejected { remedy: String },
    /// The Hub's list of the model's uploads could not be had, so the command names none
    UploadsUnknown(Error),
    /// The Hub's trending models could not all be read, or none suits the rig
    Trending(TrendingFault),
    /// One of the models that are compared could not be read or sized
    LeftOut(Error),
    /// Some weights files were not counted
    WeightsLeftOut { paths: Vec<String>, is_from_config: bool, next_step: &'static str },
    /// Some files are links that lead nowhere
    DanglingLinks(Vec<String>),
    /// Further copies of the same weights were not counted
    CopiesLeftOut(Vec<String>),
    /// GGUF files that are drafts have no row
    DraftsLeftOut(Vec<String>),
    /// GGUF files that are other models have no row
    OtherModels(Vec<String>),
    /// A part of a GGUF file is missing, so it has no row
    Incomplete { part: String },
    /// The file is a draft, a projector or an importance matrix
    NotAModel { path: String, what: &'static str },
    /// The weights were found in a subfolder
    Subfolder { folder: String, lacks_config: bool },
    /// A safetensors file alone has no config
    OneFile,
    /// The index names a shard that is absent
    StaleIndex { index: String, shard: String },
    /// A further config file is broken, and was ignored
    UnreadableConfig(Error),

    /// The model lies outside the card's folder, so `check` will size another
    CardElsewhere,
    /// The table names a GPU that only your own `gpus.toml` has
    CardCatalog { rig: String },
    /// The old table's marker could not be read, so its options were not kept
    DamagedMarker(String),

    /// The engine has no such flag
    UnknownFlag { engine: String, flag: String, meant: Option<&'static str> },
    /// The engine stops at a flag's value, or at a word that belongs to no flag
    RefusedFlag { engine: String, written: String, why: String },
    /// The command is for a release whose flags are not known, and the modelled one refuses this
    UncheckedFlag { release: String, written: String },
    /// The engine takes a flag or variable otherwise than was probably meant
    Misread { written: String, why: String },
    /// A pasted flag bears on memory in a way that is not modelled
    UnmodelledFlag { flag: String, instead: String },
    /// The release no longer has a pasted flag
    RemovedFlag { release: String, flag: String, instead: String },
    /// A variable or a substitution was left as text
    NotExpanded(String),
    /// The text has a character or a placeholder at which the shell or the engine would stop
    Mistyped(Typo),
    /// Secrets were taken out of the command, and the message names the variables in their place
    Redacted(Vec<String>),
    /// A line has no continuation mark, so the shell would end the command there
    BrokenLine { before: String },
    /// The text starts models one after another, and only the last to run was sized
    SeveralCommands,
    /// Two servers listen on the same port
    PortTaken { port: u16, by: String },
    /// Other containers have the GPUs that this one asks for
    NoGpuLeft { wanted: usize, left: usize },
    /// The servers start in the file's order and not in another, and nothing keeps them to it
    StartOrder { first: String, fails: String },
    /// Services that are not sized use the same GPUs. `--reserve` stands for them
    UnsizedServices(Vec<String>),
    /// Compose starts these services only under a profile
    ServicesLeftOut(Vec<String>),
    /// Variables of a deployment file were taken at their defaults
    DefaultsTaken(Vec<String>),
    /// A variable in front of `ollama run` does not reach a running server
    ServerVariable { name: String, is_left_out: bool },
    /// The container is given no GPU
    NoContainerGpu,
    /// The command asks for a GPU that the rig does not have
    AbsentGpu { written: String, rig: String },
    /// `CUDA_VISIBLE_DEVICES` does not match the rig
    VisibleGpus { written: String, rig: String, taken: String },
    /// The command leaves the context open, and the message says what was sized
    UnstatedContext(Tokens),
    /// The command leaves the quantization open, and the message says what was sized
    UnstatedQuant(String),
    /// The command sets no limit to the context
    UnboundedContext { cause: String, sized: String },
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum TrendingFault {
    #[cfg(feature = "native")]
    Unlisted(Error),
    Unread(Vec<String>),
    NoneSuits,
}

/// What copying from a page or a document does to a command.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Typo {
    OddSpace,
    OddDash,
    CurledQuote,
    /// The mark that continues a line is not the line's last character.
    SpaceAfterMark(char),
    /// A word with parentheses, as a regular expression has.
    Unquoted(String),
    /// A form that only another shell takes.
    OtherShell(&'static str),
    /// Such as `<model>`.
    Placeholder(String),
}

impl Caveat {
    /// `name` has no dashes, and may be followed by the option's value.
    pub(crate) fn no_effect(name: &str, why: impl Into<Phrase>) -> Self {
        Self::NoEffect { option: format!("--{name}"), why: why.into() }
    }

    pub(crate) fn unmodelled(flag: impl ToString, instead: impl Into<String>) -> Self {
        Self::UnmodelledFlag { flag: flag.to_string(), instead: instead.into() }
    }

    /// The flag or variable of a command that it is about.
    pub(crate) fn flag(&self) -> Option<&str> {
        match self {
            Self::UnknownFlag { flag, .. }
            | Self::UnmodelledFlag { flag, .. }
            | Self::RemovedFlag { flag, .. }
            | Self::BrokenLine { before: flag } => Some(flag),
            Self::RefusedFlag { written, .. }
            | Self::UncheckedFlag { written, .. }
            | Self::Misread { written, .. }
            | Self::AbsentGpu { written, .. }
            | Self::VisibleGpus { written, .. }
            | Self::NotExpanded(written) => Some(written),
            Self::PortTaken { .. } => Some("--port"),
            _ => None,
        }
    }

    pub(crate) fn code(&self) -> Code {
        self.into()
    }
}
