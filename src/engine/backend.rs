//! What an engine's folder implements. Nothing outside `engine/` knows more of an engine than this.

use std::sync::{Arc, LazyLock};

use super::cache_type::CacheType;
use super::flags::Table;
use super::outcome::Outcome;
use super::pasted::{ParsedCommand, ShellCommand, Stated};
use crate::caveat::{Caveats, Phrase};
use crate::error::Result;
use crate::hardware::Gpu;
use crate::model::{Download, Model, Upload, UploadFormat, UploadKind};
use crate::options::{NamedOption, OptionList, Options};
use crate::placement::{Footprint, GpuBudget, Machine, Verdict};
use crate::quant::Quant;
use crate::shell::Shell;
use crate::units::Tokens;

/// One engine: what it can load, and the way to its memory figures.
pub(crate) trait Backend: Sync {
    fn suitability(&self, model: &Model) -> Suitability;

    /// Its quantizations of the model, from the most bits to the fewest.
    fn quants(&self, model: &Model, which: Quants) -> Vec<Quant>;

    /// The quantization that a typed name means for this model.
    fn quant_named(&self, model: &Model, name: &str) -> Option<Quant>;

    /// Sets of its own options that the planner may add to those `given`, in the order to try
    /// them. The empty set leaves the engine to itself.
    fn settings_to_try(&self, _model: &Model, _given: &Options, _on: &Machine) -> Vec<Options> {
        vec![Options::default()]
    }

    /// The format of an upload that its command would name, if the model's own files will not do.
    fn upload_format(&self, _workload: &Workload) -> Option<UploadFormat> {
        None
    }

    /// Whether it can load an upload that has the right format.
    fn takes(&self, _upload: &Upload) -> bool {
        true
    }

    /// Reads a pasted command; `None` if it starts another program.
    fn parse_command(&self, _command: &ShellCommand) -> Option<ParsedCommand> {
        None
    }

    fn runner<'a>(&self, workload: Workload<'a>) -> Result<Box<dyn Runner + 'a>>;
}

/// What holds for an engine whatever the model.
pub(crate) struct Capabilities {
    pub audience: Audience,
    /// The options that it takes beyond those of every engine. Giving one selects the engine.
    pub options: OptionList,
    /// Whether it has a back end for this GPU at all.
    pub runs_on: fn(&Gpu) -> bool,
    /// The rigs to show when none is named, if it runs on none of the usual ones.
    pub default_rigs: &'static [&'static str],
    /// The values that `--kv-type` may have. Advice offers the first quantized one.
    pub cache_types: &'static [CacheType],
    /// Whether someone who asks for a quantization by this name means this engine.
    pub owns_quant: fn(&str) -> bool,
    /// The uploads that its commands name.
    pub uploads: Option<UploadKind>,
    /// Its usual quantization of each width, which `--quant q4` and `8bit` stand for.
    pub quants_by_width: &'static [(u32, &'static str)],
    /// The quantization that most of its users run, and its bits per weight.
    pub usual_quant: (&'static str, f64),
    /// Says what to write instead, unless it models this `--engine-version`.
    pub check_version: fn(&str) -> Result<(), String>,
    /// What people put before and after a version, behind the engine's name.
    pub around_version: (&'static str, &'static str),
    /// Several GPUs can share one layer, so that more GPUs than layers may help.
    pub splits_layers: bool,
    /// Its users leave the context to it, so the answer is about the one that it picks.
    pub picks_context: bool,
    /// What every total assumes for the runtime's own memory.
    pub allowance: fn() -> Phrase,
    /// `None` unless it starts one server for each model, so that several can run side by side.
    pub server: Option<ServerFlags>,
}

/// The flags that keep a server to its part of a GPU.
#[derive(Clone, Copy)]
pub(crate) struct ServerFlags {
    /// The one for the context of all of its sequences, if it has one.
    pub context: Option<&'static str>,
    /// The option for its share, whose flag has the same name. With none, it takes what it needs.
    pub share: Option<&'static NamedOption<f64>>,
    /// The options that choose its GPUs.
    pub picks_gpus: &'static [&'static str],
    /// The command that reads a `--config` file, and the flags that such a file may have.
    pub config: Option<(&'static str, &'static LazyLock<Table>)>,
}

impl Capabilities {
    /// What an engine's own capabilities start from.
    pub(super) const PLAIN: Self = Self {
        audience: Audience::Library,
        options: &[],
        runs_on: |_| true,
        default_rigs: &[],
        cache_types: &[CacheType::F32, CacheType::F16, CacheType::Bf16],
        owns_quant: |_| false,
        uploads: None,
        quants_by_width: &[],
        usual_quant: ("bf16", 16.0),
        check_version: |_| Err("one version is modelled".into()),
        around_version: ("", ""),
        splits_layers: false,
        picks_context: false,
        allowance: || "nothing for the runtime".into(),
        server: None,
    };
}

/// Whom an engine is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Audience {
    /// One person's own machine. What it offloads is computed on the CPU.
    Home,
    /// The same, around another engine. It is advised only to someone who asks for it.
    Wrapper,
    /// Many users at once. What it offloads crosses the bus at every step.
    Server,
    /// Python code, for any kind of model. It offloads as a server does.
    Library,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Quants {
    /// The rows of the default table.
    Usual,
    /// The rows of `--quant all`.
    All,
}

/// How well an engine suits a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Suitability {
    /// It cannot load the checkpoint, even after a conversion.
    Unable,
    Able,
    /// The files are in this engine's own format, so a quantization's name selects no other.
    OwnFormat,
    /// The model was named as this engine names models.
    OwnName,
}

/// What an engine is asked to run.
#[derive(Clone)]
pub(crate) struct Workload<'a> {
    pub model: &'a Model,
    pub quant: Quant,
    /// The copy of the model in that quantization that the command is to name.
    pub upload: Option<&'a Upload>,
    /// One of the engine's `cache_types`, or `None` for its default.
    pub cache_type: Option<CacheType>,
    /// The sequences held at once.
    pub batch: u64,
    /// All options of the request, from which the engine reads its own.
    pub options: Options,
    /// A pasted command's settings, which take the place of the engine's own options.
    pub stated: Option<Arc<Stated>>,
    /// What is left unset has the engine's own default, and no flag may be improved to make it fit.
    pub as_written: bool,
    /// The one to write commands for.
    pub shell: Shell,
    /// How the name starts of a file or a checkpoint that is yet to be made.
    pub stem: String,
}

/// An engine with one quantization of a model loaded, at any context and on any rig.
pub(crate) trait Runner {
    fn profile(&self) -> Profile;

    fn footprint(&self, context: Tokens) -> Footprint;

    /// The best verdict with nothing offloaded. Searches ask this of any number of GPUs.
    fn verdict_without_offload(&self, context: Tokens, budgets: &[GpuBudget]) -> Verdict;

    /// The placement to use on the machine as it is, offloading if it must.
    fn place(&self, context: Tokens, machine: &Machine) -> Result<Outcome>;

    /// The context that it takes when none is stated; `None` for the model's limit.
    fn default_context(&self, _machine: &Machine) -> Option<Tokens> {
        None
    }
}

/// What holds for a runner on any rig and at any context.
#[derive(Clone, Debug)]
pub(crate) struct Profile {
    /// The release or build that is modelled.
    pub version: String,
    pub cache_type: CacheType,
    /// The cache's type as `--kv-type` takes it, or both types if keys and values differ.
    pub cache_name: String,
    /// Where this quantization can be had, if the command names another repository than the model's.
    pub download: Option<Download>,
    /// The model's caveats, and the engine's own.
    pub caveats: Caveats,
    /// Its options decide what is offloaded, so only `place` tells whether it fits.
    pub places_as_told: bool,
    /// The defaults that a stored table must record, so that a later release judges the same figures.
    pub pinned: Options,
}

impl Profile {
    pub(super) fn new(version: impl ToString, cache_type: CacheType, caveats: &Caveats) -> Self {
        Self {
            version: version.to_string(),
            cache_type,
            cache_name: cache_type.to_string(),
            download: None,
            caveats: caveats.clone(),
            places_as_told: false,
            pinned: Options::default(),
        }
    }
}
