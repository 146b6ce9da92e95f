//! The jobs that the program does, and the options that each takes.

use serde::Serialize;

use crate::advice::together::TOGETHER;
use crate::engine::Engine;
use crate::hardware::options::{CATALOG, GPU};
use crate::load::request::{DIMENSION_OPTIONS, HUB_OPTIONS};
use crate::model_card::recorded::{CARD_OPTIONS, CHECK_OPTIONS};
use crate::options::workload::{QUANT, RAM, RAM_BANDWIDTH, RESERVE};
use crate::options::{AnyOption, OptionInfo};
use crate::shell::SHELL;
use crate::speed::traffic;
use crate::{explain, hardware, query, recommend, report, training};

/// One of the program's jobs. Its name is the subcommand's, and that of `vram-fit MODEL` is `estimate`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[derive(strum::Display, strum::EnumString, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Command {
    /// What fits where, and the command that starts it.
    Estimate,
    /// The best models for a rig.
    Recommend,
    /// Whether a command or a deployment starts. The operands are a path, a text, or the words of a
    /// command. Only [`Request::run`](crate::Request::run) reads a path.
    Explain,
    /// A model's dimensions, layers and stored types.
    Inspect,
    /// The memory of fine-tuning.
    Train,
    /// The well-known rules of thumb, beside this program's figure.
    Rules,
    /// Whether the hardware claims of model cards are true, and whether deployment files start.
    Check,
    /// A hardware table for a model card.
    Card,
    /// The known GPUs.
    Gpus,
    /// The smallest rigs that run a model well.
    Hardware,
}

/// Options that help shows under one heading.
#[derive(Clone, Debug, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct OptionGroup {
    /// What the options are about.
    pub heading: String,
    /// The engines that take these options; empty if they are not particular to engines.
    pub engines: Vec<Engine>,
    /// The options, in the order of the help.
    pub options: Vec<OptionInfo>,
    #[serde(skip)]
    pub(crate) declared: Vec<&'static dyn AnyOption>,
}

impl OptionGroup {
    fn new(heading: &str, declared: &[&'static dyn AnyOption]) -> Self {
        Self {
            heading: heading.to_owned(),
            engines: Vec::new(),
            options: declared.iter().map(|option| *option.info()).collect(),
            declared: declared.to_vec(),
        }
    }

    fn what_to_size(options: &[&'static dyn AnyOption]) -> Self {
        Self::new("What to size", &[options, &[&CATALOG]].concat())
    }

    /// The options that only some engines take, in a group for each set of engines.
    fn of_engines() -> Vec<Self> {
        let mut groups: Vec<(Vec<Engine>, Vec<&dyn AnyOption>)> = Vec::new();
        for option in Engine::own_options() {
            let owners = Engine::owners_of(option.info().name);
            match groups.iter_mut().find(|(engines, _)| *engines == owners) {
                Some((_, options)) => options.push(option),
                None => groups.push((owners, vec![option])),
            }
        }
        let groups = groups.into_iter().map(|(engines, options)| {
            let names: Vec<_> = engines.iter().map(Engine::to_string).collect();
            Self { engines, ..Self::new(&names.join(", "), &options) }
        });
        groups.collect()
    }
}

impl Command {
    /// Every option that the job takes.
    ///
    /// ```
    /// let groups = vram_fit::Command::Train.options();
    /// let mut options = groups.iter().flat_map(|group| &group.options);
    /// assert!(options.any(|option| option.name == "lora-rank"));
    /// ```
    pub fn options(self) -> Vec<OptionGroup> {
        let group = |heading, options| vec![OptionGroup::new(heading, options)];
        let inference = || {
            let common = OptionGroup::what_to_size(&query::inference_options());
            [vec![common], OptionGroup::of_engines()].concat()
        };
        let dimensions =
            || group("Dimensions, in MODEL's place or over its own", DIMENSION_OPTIONS);
        let model = || [dimensions(), group("Hub", HUB_OPTIONS)].concat();
        let speed = || group("Speed and cost", traffic::OPTIONS);
        let output = || group("Output", report::OPTIONS);
        let with_commands =
            || vec![OptionGroup::new("Output", &[report::OPTIONS, &[&SHELL]].concat())];
        match self {
            Self::Estimate => [
                inference(),
                group("Several models", &[&TOGETHER]),
                speed(),
                model(),
                with_commands(),
            ]
            .concat(),
            Self::Hardware => {
                let mut sizing = query::inference_options();
                sizing.retain(|option| option.info().name != GPU.name());
                let sizing = vec![OptionGroup::what_to_size(&sizing)];
                [sizing, OptionGroup::of_engines(), speed(), model(), with_commands()].concat()
            }
            Self::Recommend => {
                let mut sizing = query::inference_options();
                sizing.retain(|option| option.info().name != QUANT.name());
                let mut hub = HUB_OPTIONS.to_vec();
                hub.retain(|option| option.info().is_local);
                let own = group("What to recommend", recommend::OPTIONS);
                [
                    own,
                    vec![OptionGroup::what_to_size(&sizing)],
                    speed(),
                    vec![OptionGroup::new("Hub", &hub)],
                    with_commands(),
                ]
                .concat()
            }
            Self::Explain => {
                let machine =
                    [hardware::options::OPTIONS, &[&RESERVE, &RAM, &RAM_BANDWIDTH]].concat();
                let (own, hub) =
                    (group("The command", explain::OPTIONS), group("Hub", HUB_OPTIONS));
                let speed =
                    group("Speed and cost", &[&traffic::PROMPT, &traffic::REPLY, &traffic::PRICE]);
                [own, vec![OptionGroup::what_to_size(&machine)], speed, hub, with_commands()]
                    .concat()
            }
            Self::Inspect => [model(), output()].concat(),
            Self::Train => {
                let workload = vec![OptionGroup::what_to_size(&query::workload_options())];
                let own = group("Training", training::options::OPTIONS);
                let theirs =
                    group("The trainers' own switches", training::options::TRAINERS_SWITCHES);
                [workload, own, theirs, model(), output()].concat()
            }
            Self::Rules => {
                let step = group("Training", training::options::STEP_OPTIONS);
                [inference(), step, model(), output()].concat()
            }
            Self::Check => [
                group("The claim", CHECK_OPTIONS),
                group("A deployment file", explain::FILE_OPTIONS),
                inference(),
                model(),
                output(),
            ]
            .concat(),
            Self::Card => [group("The card", CARD_OPTIONS), inference(), model()].concat(),
            Self::Gpus => [vec![OptionGroup::what_to_size(&[])], output()].concat(),
        }
    }

    pub(crate) fn declared_options(self) -> Vec<&'static dyn AnyOption> {
        self.options().into_iter().flat_map(|group| group.declared).collect()
    }
}
