//! The message of each warning.

use schemars::JsonSchema;
use serde::{Serialize, Serializer};

use crate::caveat::{Caveat, Caveats, Fragment, Phrase, Severity, TrendingFault, Typo};
use crate::report::Unit;
use crate::text::{self, some_of};

/// Something that the reader of an answer should know.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Warning {
    /// A stable name for the kind of warning.
    pub code: &'static str,
    /// The warning in words.
    pub message: String,
    /// How much it matters.
    pub severity: Severity,
}

impl Serialize for Caveats {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        warnings(self, Unit::default()).serialize(serializer)
    }
}

/// One that is about some of several models starts with their names.
pub(crate) fn warnings(caveats: &Caveats, unit: Unit) -> Vec<Warning> {
    let warnings = caveats.with_subjects().map(|(subjects, caveat)| {
        let (code, mut message) = (caveat.code(), message(caveat, unit));
        if !subjects.is_empty() && code.severity() != Severity::Footnote {
            message = format!("{}: {message}", some_of(subjects));
        }
        Warning { code: code.into(), message: text::inert(&message), severity: code.severity() }
    });
    warnings.collect()
}

/// Those that are not a footnote of the answer.
pub(crate) fn alerts(caveats: &Caveats, unit: Unit) -> impl Iterator<Item = Warning> + use<> {
    warnings(caveats, unit).into_iter().filter(|it| it.severity != Severity::Footnote)
}

pub(super) fn phrase(phrase: &Phrase, unit: Unit) -> String {
    let piece = |piece: &Fragment| match piece {
        Fragment::Text(text) => text.clone(),
        Fragment::Size(size) => unit.size(*size),
    };
    phrase.0.iter().map(piece).collect()
}

#[rustfmt::skip]
pub(crate) fn message(caveat: &Caveat, unit: Unit) -> String {
    use Caveat::*;
    let phrase = |it| phrase(it, unit);
    match caveat {
        AssumedWeights(why) => format!("the weights' size is assumed: {}", phrase(why)),
        AssumedCache(why) => format!("the cache is assumed: {}", phrase(why)),
        AssumedCompute(why) => format!("working memory is assumed: {}", phrase(why)),
        RuntimeAllowance(what) => format!("Totals assume {}.", phrase(what)),
        Untraced { parts, basis } => format!("{parts} are sized from their {basis}, and were not traced."),
        TextOnly(why) => (*why).into(),
        NewerEngine { asked, modelled } => format!("{asked} is taken to size its pool as {modelled} does"),
        OtherRelease { asked, modelled } => format!("the image has {asked}, and the figures are those of {modelled}"),
        OtherCheckpoint { stored, sized } => format!("this checkpoint is in {stored}; the figures are for a copy in {sized}"),
        NoSuchFile { quant } => format!("there is no {quant} file here, so its size is predicted"),
        ExpertsNotQuantized => "bitsandbytes leaves the fused experts of transformers 5 at 16 bits".into(),
        Overridden { own_parameters: None } => "typed dimensions replace the model's own, and any tower is left out".into(),
        Overridden { own_parameters: Some(own) } => format!("--params replaces the model's own {} parameters, so the figures are not this model's", super::parameters(*own)),
        RuleLeftOut { rule, needs } => format!("{rule} is left out, since it needs {}", needs.join(", ")),
        NoOwnFigure { quant, cause } => format!("vram-fit has no figure for {quant}: {cause}"),

        NoEffect { option, why } => format!("{option} has no effect: {}", phrase(why)),
        DigitGrouping { typed, is_one_number: true } => format!("`{typed}` is read as one context of {} tokens", typed.replace(',', "")),
        DigitGrouping { typed, .. } => format!("`{typed}` is read as two contexts; for one, write {}", typed.replace(',', "")),
        PastTheLimit { context, limit } => format!("a context of {context} is past the model's limit of {limit}"),
        ContextCut { limit } => format!("Ollama cuts any context to the model's limit, so the sizes past {limit} are for {limit}"),
        Batch(batch) => format!("--batch {batch} holds {batch} whole sequences at once; it is not llama.cpp's -b (see --ubatch)"),
        BatchCut { batch, most, flag } => format!("--batch {batch} is sized in full, but only {most} sequences run at once without a higher {flag}"),
        FewerSequences { batch, most, why } => format!("--batch {batch} asks for more than the {} that will run at once: {why}", text::counted(*most, "sequence")),
        CacheType { engine, quant, used } => format!("{engine} caches in the type that it computes in, which for {quant} is {used}"),
        Sharding => "--sharding does nothing on one GPU, and only changes the count of GPUs needed; name several, as in --gpu 2xh100".into(),
        DriverFault(complaint) => format!("{complaint}; a GPU may be missing from --gpu auto, or unusable"),
        GpusLeftOut(names) => format!("--gpu auto leaves out the {}: a rig has one vendor's GPUs, of known sizes", some_of(names)),
        GpuSize { taken, other } => format!("the driver does not tell this card's memory, so it is taken for the {taken}; for the larger one, give --gpu \"{other}\""),
        TwoRigs { typed, one } => format!("--gpu {typed} is read as two rigs; for one, write \"{one}\""),
        GpuOrder => "CUDA_VISIBLE_DEVICES was read in nvidia-smi's order, but CUDA numbers the fastest GPU first unless CUDA_DEVICE_ORDER=PCI_BUS_ID is set".into(),

        UnloadableFormat(why) | CannotLoad(why) | CacheCrash(why) => why.clone(),
        LaterArchitecture { architecture, first } => format!("{architecture} came with {first}, so an earlier release may not load it"),
        MissingLayers { stored, declared } => format!("the weights hold only {stored} of the config's {declared} layers"),
        MayNeedTrust => "transformers has no code for this model, so the engine may ask for --trust-remote-code".into(),
        SlowCacheType { keys, values } => format!("llama.cpp's stock CUDA build has no fast flash attention for {keys} keys with {values} values; use f16, bf16, q8_0 or q4_0 for both"),
        DraftVocabulary { draft, model } => format!("--draft has a vocabulary of {draft} tokens and the model one of {model}, so llama-server will run without drafting"),
        NotBatched => "with a quantized KV cache or a draft model, mlx_lm.server answers one request at a time; every sequence's cache is still counted".into(),
        HighFraction { fraction, left } => format!("--mem-fraction-static {fraction} leaves {} for activations and graphs, less than published servers ran with", unit.size(*left)),
        Float32Fallback => "vLLM loads this model as float32 on a GPU without bfloat16, which doubles its memory".into(),
        NoImplementation { engine, architecture } => format!("{engine} has no code of its own for {architecture}, and may not run it with that of transformers or the repository"),
        EagerAttention => "transformers has no SDPA for this model type, so --attention is eager, whose memory grows with the square of the context".into(),
        AdaptedExperts => "PEFT also adapts this family's experts, and keeps a merged copy of them; --lora-targets qv avoids that".into(),
        NoBf16 { rig, instead } => format!("{rig} has no bfloat16; {instead} takes its place"),
        NotCuda => "training is sized for PyTorch on CUDA; on a Mac its kernels differ, and bitsandbytes, Liger and Unsloth may not run".into(),

        NameCompleted { typed, id } => format!("`{typed}` is taken as {id}"),
        Preset(cause) => {
            let next_step = cause.hint().map(|hint| format!(". To read the model itself, {hint}"));
            format!("answered from a built-in preset, because {cause}{}", next_step.unwrap_or_default())
        }
        PresetUnchecked { id, source } => format!("the preset for {id} could not be checked against the published config; it comes from {source}"),
        Cached { cause, place } => format!("{cause}; this answer is from {place}, and the model may have changed since"),
        TokenRejected { remedy } => format!("the Hub rejected the token, so the model was read without it; {remedy}"),
        #[cfg(feature = "native")]
        Trending(TrendingFault::Unlisted(cause)) => format!("--trending adds nothing, because {cause}"),
        Trending(TrendingFault::Unread(ids)) => format!("--trending could not read {}", ids.join(", ")),
        Trending(TrendingFault::NoneSuits) => "--trending found no further model that suits this rig".into(),
        UploadsUnknown(cause) => format!("no file to download is named and the weights' size is predicted, since the list of uploads could not be read: {cause}"),
        LeftOut(cause) => format!("{cause}; it is left out{}", cause.hint().map(|it| format!(": {it}")).unwrap_or_default()),
        WeightsLeftOut { paths, is_from_config, next_step } => {
            let cause = if *is_from_config { "the size comes from the config, since " } else { "" };
            format!("{cause}these weights are not counted: {}; {next_step}", some_of(paths))
        }
        DanglingLinks(paths) => format!("not read, as links to files that do not exist: {}", some_of(paths)),
        CopiesLeftOut(paths) => format!("not counted, as other copies of the weights: {}", some_of(paths)),
        DraftsLeftOut(paths) => format!("not counted, as a draft for speculative decoding: {}; --draft FILE adds one", some_of(paths)),
        OtherModels(paths) => format!("left out as another model or a copy: {}; give that file alone to size it", some_of(paths)),
        Incomplete { part } => format!("{part} is missing, so that quantization is left out"),
        NotAModel { path, what } => format!("{path} does not run by itself: it is {what}"),
        Subfolder { folder, lacks_config } => {
            let more = if *lacks_config { "; an engine needs the config and the tokenizer copied beside them" } else { "" };
            format!("the only weights are in {folder}, so those were read{more}")
        }
        OneFile => "a safetensors file alone has no config; give its folder for the cache too".into(),
        StaleIndex { index, shard } => format!("{index} names {shard}, which is absent; the files that are there were read"),
        UnreadableConfig(cause) => format!("{cause}; it was ignored"),

        CardElsewhere => "a card records no path outside its folder, so `check` will size the model in that folder".into(),
        CardCatalog { rig } => format!("{rig} is from your own catalog, which `check` will need too"),
        DamagedMarker(cause) => format!("{cause}, so its options are not kept"),

        UnknownFlag { engine, flag, meant: None } => format!("{engine} has no flag {flag}"),
        UnknownFlag { engine, flag, meant: Some(meant) } => format!("{engine} has no flag {flag}, which is read as {meant}"),
        RefusedFlag { engine, written, why } => format!("{engine} stops at `{written}`: {why}"),
        UncheckedFlag { release, written } => format!("{release} refuses `{written}`, and it is not known whether the command's release takes it"),
        Misread { written, why } => format!("`{written}` does not do what it seems to: {why}"),
        UnmodelledFlag { flag, instead } => format!("{flag} is not modelled: {instead}"),
        RemovedFlag { release, flag, instead } => format!("{release} rejects {flag}: {instead}"),
        NotExpanded(word) => format!("{word} is not expanded, so what it holds is left out"),
        Mistyped(Typo::OddSpace) => "the command has a non-breaking or invisible space, which a shell takes for a letter".into(),
        Mistyped(Typo::OddDash) => "the command has a typographic dash in the place of a hyphen".into(),
        Mistyped(Typo::CurledQuote) => "the command has curled quotes, which a shell takes for letters".into(),
        Mistyped(Typo::Unquoted(word)) => format!("the shell takes the parentheses of {word} for its own, unless they are in quotes"),
        Mistyped(Typo::OtherShell(what)) => format!("the command has {what}, which its shell does not take"),
        Mistyped(Typo::SpaceAfterMark(mark)) => format!("a space follows a {mark} that should end its line"),
        Mistyped(Typo::Placeholder(word)) => format!("{word} is a placeholder, and needs a value in its place"),
        Redacted(variables) => format!("Secrets are not shown: set {} before you run a corrected command.", variables.join(", ")),
        BrokenLine { before } => format!("a shell would end the command before `{before}`, since the line above is not continued"),
        SeveralCommands => "an earlier command starts a model too, and is not explained, since it ends before the next starts".into(),
        PortTaken { port, by } => format!("port {port} is taken by {by}"),
        NoGpuLeft { wanted, left } => format!("it asks for {}, and finds {left} free (--gpu names all the GPUs that the pods may have)", text::counted(*wanted as u64, "GPU")),
        StartOrder { first, fails } => format!("{fails} does not start if {first} is ready first, and nothing makes {first} wait"),
        UnsizedServices(names) => format!("the GPU memory of {} is not known, and is left out; give it with --reserve", some_of(names)),
        ServicesLeftOut(names) => format!("left out, since only a profile starts them: {}; name those that run with --service", some_of(names)),
        DefaultsTaken(names) => format!("Your shell's variables are not read, so the defaults of {} are taken.", some_of(names)),
        ServerVariable { name, is_left_out } => {
            let outcome = if *is_left_out { "it is left out" } else { "the figures are for a server that has it" };
            format!("{name} does nothing in front of `ollama run`, since only `ollama serve` reads it; {outcome}")
        }
        NoContainerGpu => "the container is given no GPU".into(),
        AbsentGpu { written, rig } => format!("{written} asks for a GPU that {rig} does not have (--gpu names the whole machine, whose GPUs count from 0)"),
        VisibleGpus { written, rig, taken } => format!("{written} does not match the GPUs of {rig}; it is taken to mean {taken}"),
        UnstatedContext(context) => format!("neither the command nor the model gives a context, so {context} is sized"),
        UnstatedQuant(quant) => format!("the command names no quantization, so {quant} is sized; --quant names another"),
        UnboundedContext { cause, sized } => format!("{cause}; the figures are for {sized} tokens, and a longer sequence takes more"),
    }
}
