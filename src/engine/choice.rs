//! Which engines a set of options leaves to choose from.

use strum::VariantArray;

use super::options::ENGINE_VERSION;
use super::{Audience, Engine};
use crate::error::{Result, usage};
use crate::hardware::Rig;
use crate::options::{AnyOption, NamedOption, Options};

pub(crate) const ENGINE: NamedOption<Engine> = NamedOption::new(
    "engine",
    "ENGINE",
    "llama.cpp, ollama, mlx, vllm, sglang or transformers [default: from the flags, the quantization or the model]",
    |text| {
        let ids: Vec<_> = Engine::VARIANTS.iter().map(|engine| engine.id()).collect();
        text.trim().parse().map_err(|_| format!("the engines are {}", ids.join(", ")))
    },
);

impl Engine {
    /// Whether it has a back end for every GPU of the rig.
    pub(crate) fn runs_on(self, rig: &Rig) -> bool {
        rig.gpus.iter().all(|gpu| (self.capabilities().runs_on)(gpu))
    }

    /// Whether it is built for many users at once.
    pub(crate) fn serves(self) -> bool {
        self.capabilities().audience == Audience::Server
    }

    /// `llama.cpp build 9222`.
    pub(crate) fn with_its_version(self, version: &str) -> String {
        let (before, after) = self.capabilities().around_version;
        format!("{self} {before}{version}{after}")
    }

    /// Every option that only some engines take, once, in the order of the engines.
    pub(crate) fn own_options() -> Vec<&'static dyn AnyOption> {
        let mut options: Vec<&dyn AnyOption> = Vec::new();
        for &option in Self::VARIANTS.iter().flat_map(|engine| engine.capabilities().options) {
            if options.iter().all(|known| known.info().name != option.info().name) {
                options.push(option);
            }
        }
        options
    }

    /// The engines that list this option among their own.
    pub(crate) fn owners_of(name: &str) -> Vec<Self> {
        let takes = |engine: &Self| {
            engine.capabilities().options.iter().any(|option| option.info().name == name)
        };
        Self::VARIANTS.iter().copied().filter(takes).collect()
    }

    /// The engines that take all of the options. Two options that share no engine are an error.
    pub(crate) fn accepting(options: &Options) -> Result<Vec<Self>> {
        let mut chosen_by = ENGINE.name();
        let mut engines = options.get(&ENGINE)?.map_or(Self::VARIANTS.to_vec(), |one| vec![one]);
        for name in Self::own_options().iter().map(|option| option.info().name) {
            let Some(value) = options.text(name) else { continue };
            let mut owners = Self::owners_of(name);
            if name == ENGINE_VERSION.name() {
                owners = Self::with_version(value, &owners, &engines)?;
            }
            let left: Vec<_> = engines.iter().copied().filter(|it| owners.contains(it)).collect();
            if left.is_empty() {
                return Err(usage!(
                    "--{name} belongs to {}, and --{chosen_by} chose {}",
                    names(&owners, " and "),
                    names(&engines, " or ")
                )
                .with_hint("leave one of them out"));
            }
            if left.len() < engines.len() {
                (engines, chosen_by) = (left, name);
            }
        }
        Ok(engines)
    }

    /// Those of `owners` that have this version. If none has, the error says what each of
    /// `candidates` takes.
    fn with_version(version: &str, owners: &[Self], candidates: &[Self]) -> Result<Vec<Self>> {
        let complaint = |engine: &Self| (engine.capabilities().check_version)(version).err();
        let having: Vec<_> = owners.iter().copied().filter(|it| complaint(it).is_none()).collect();
        let asked: Vec<_> = candidates.iter().filter(|engine| owners.contains(engine)).collect();
        if asked.is_empty() {
            return Ok(owners.to_vec());
        }
        if asked.iter().any(|engine| having.contains(engine)) {
            return Ok(having);
        }
        let complaints: Vec<_> = asked.into_iter().filter_map(complaint).collect();
        Err(usage!("--engine-version {version}: {}", complaints.join("; or ")))
    }
}

fn names(engines: &[Engine], conjunction: &str) -> String {
    engines.iter().map(Engine::to_string).collect::<Vec<_>>().join(conjunction)
}
