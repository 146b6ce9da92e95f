//! What the page builds its form from: each command's options, and what applies to a rig.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;
use strum::VariantArray;

use super::wording::wording_of;
use crate::caveat::Caveats;
use crate::error::{Result, usage};
use crate::hardware::options::{GPU, rigs};
use crate::options::Options;
use crate::{Catalog, Command, Engine, OptionGroup, OptionInfo, limits};

/// The commands that the page may run. The others read and write files.
pub(super) const COMMANDS: [Command; 8] = [
    Command::Estimate,
    Command::Hardware,
    Command::Train,
    Command::Rules,
    Command::Recommend,
    Command::Explain,
    Command::Inspect,
    Command::Gpus,
];

/// JSON is always in bytes, so `--units` would have no effect.
pub(super) fn is_for_the_web(option: &OptionInfo) -> bool {
    !option.is_local && option.name != "units"
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Described {
    engines: &'static [Engine],
    /// For each command, the groups of options that the page may set.
    commands: BTreeMap<String, Vec<OptionGroup>>,
    /// What people call those values of options that they spell otherwise.
    names: BTreeMap<&'static str, String>,
    /// The most GPUs in a rig.
    most_gpus: usize,
}

impl Described {
    pub(super) fn new() -> Self {
        let describe = |command: Command| {
            let mut groups = command.options();
            for group in &mut groups {
                group.options.retain(is_for_the_web);
            }
            groups.retain(|group| !group.options.is_empty());
            (command.to_string(), groups)
        };
        let commands = BTreeMap::from(COMMANDS.map(describe));
        let options = commands.values().flatten().flat_map(|group| &group.options);
        let values = options.flat_map(|it| it.choices.iter().map(|&value| (it.name, value)));
        let values = values.chain(Engine::VARIANTS.iter().map(|it| ("engine", it.id())));
        let mut names = BTreeMap::new();
        for (option, value) in values {
            names.extend(wording_of(option).and_then(|it| it(&value.into())).map(|it| (value, it)));
        }
        Self { engines: Engine::VARIANTS, commands, names, most_gpus: limits::CARDS }
    }
}

/// What decides which settings apply to a rig.
#[derive(Serialize, JsonSchema)]
pub(super) struct RigFacts {
    /// Its canonical name.
    name: String,
    /// Its GPUs; none for the CPU alone.
    count: usize,
    is_apple: bool,
    /// It has no RAM beside its GPU's memory.
    is_unified: bool,
    /// `--wired-limit` applies.
    has_adjustable_limit: bool,
    /// Those that have a back end for it.
    engines: Vec<Engine>,
}

impl RigFacts {
    pub(super) fn of(name: &str, catalog: &Catalog) -> Result<Self> {
        let options = Options::checked([(GPU.name(), name)], &[&GPU])?;
        let [rig] = &rigs(&options, catalog, &mut Caveats::default())?[..] else {
            return Err(usage!("`{name}` names several rigs"));
        };
        let gpus = || rig.gpus.iter().filter(|it| !it.is_cpu());
        Ok(Self {
            name: rig.name(),
            count: gpus().count(),
            is_apple: gpus().any(|it| it.is_apple()),
            is_unified: gpus().any(|it| it.unified),
            has_adjustable_limit: gpus().any(|it| it.has_adjustable_limit()),
            engines: Engine::VARIANTS.iter().copied().filter(|it| it.runs_on(rig)).collect(),
        })
    }
}
