//! The options of `check` and `card`, and those that a claim or a table's marker may record.

use crate::caveat::Caveat;
use crate::engine::Engine;
use crate::engine::options::ENGINE_VERSION;
use crate::error::{Result, usage};
use crate::hardware::options::{AUTO, GPU};
use crate::load::request::DIMENSION_OPTIONS;
use crate::options::workload::{BATCH, RAM, RAM_BANDWIDTH, RESERVE, REVISION};
use crate::options::{AnyOption, NamedOption, OptionList, Options, values};
use crate::placement::Verdict;
use crate::report::UNITS;
use crate::units::Bytes;
use crate::{explain, hardware, query};

pub(super) const MAX_VRAM: NamedOption<Bytes> =
    NamedOption::new("max-vram", "SIZE", "Claim that the total is at most this", str::parse);
pub(super) const EXPECT: NamedOption<Verdict> = NamedOption::new(
    "expect",
    "VERDICT",
    "The verdict that is claimed: fits, tight, offload or no [default: fits]",
    |text| text.parse().map_err(|_| "write fits, tight, offload or no".into()),
);
pub(super) const STRICT: NamedOption<bool> =
    NamedOption::switch("strict", "Also fail what is tight, or rests on an assumed figure");
pub(super) const WRITE: NamedOption<String> = NamedOption::new(
    "write",
    "README.md",
    "Put the table in this card. With no other options, those of its last table are kept",
    values::text,
)
.local();
/// The Hub model to size in the place of the card's own repository.
pub(super) const MODEL: NamedOption<String> = NamedOption::new("model", "ID", "", values::text);
/// The value of `model` that stands for the card's own repository.
pub(super) const THIS_REPOSITORY: &str = ".";
/// A launch command that is claimed to start.
pub(super) const COMMAND: NamedOption<String> =
    NamedOption::new("command", "TEXT", "", values::text);

/// What `check` takes beyond the options that size a model.
pub(crate) const CHECK_OPTIONS: OptionList = &[&MAX_VRAM, &EXPECT, &STRICT];
/// What `card` takes beyond the options that size a model.
pub(crate) const CARD_OPTIONS: OptionList = &[&WRITE, &UNITS];

/// The options that make up a claim.
pub(super) fn claim_options() -> Vec<&'static dyn AnyOption> {
    let (inference, engines) = (query::inference_options(), Engine::own_options());
    [&inference[..], &engines, DIMENSION_OPTIONS, &[&MAX_VRAM, &EXPECT]].concat()
}

/// Checks what a card says. A token, a path and this machine's own GPUs are not for a card to set.
pub(super) fn read(written: &Options) -> Result<Options> {
    let mut allowed = if written.has(&COMMAND) {
        let own: OptionList = &[&COMMAND, &MAX_VRAM, &EXPECT, &RESERVE, &RAM, &RAM_BANDWIDTH];
        [own, explain::OPTIONS, hardware::options::OPTIONS].concat()
    } else {
        [&claim_options()[..], &[&MODEL, &COMMAND]].concat()
    };
    allowed.extend([&REVISION as &dyn AnyOption, &UNITS]);
    allowed.retain(|option| !option.info().is_local);
    let options = Options::checked(written.iter(), &allowed).map_err(|error| {
        if written.has(&COMMAND) { error.within("beside `command`") } else { error }
    })?;
    if options.has(&REVISION) && options.text(MODEL.name()).is_none_or(|it| it == THIS_REPOSITORY) {
        return Err(usage!("`revision` needs `model`"));
    }
    if options.get(&GPU)?.iter().flatten().any(|rig| rig.eq_ignore_ascii_case(AUTO)) {
        return Err(usage!("`gpu: auto` would mean another card on every machine")
            .with_hint("name the card"));
    }
    Ok(options)
}

/// Checks the options of `check` for a deployment file, which sets all others itself.
pub(super) fn for_deployment(typed: &Options) -> Result<Options> {
    let own: OptionList = &[&RESERVE, &RAM, &BATCH, &ENGINE_VERSION];
    let allowed = [own, explain::FILE_OPTIONS, hardware::options::OPTIONS].concat();
    if let Some((name, _)) =
        typed.iter().find(|(name, _)| allowed.iter().all(|it| it.info().name != *name))
    {
        return Err(usage!(
            "--{name} is not for a deployment file, which is checked as it is written"
        ));
    } else if !typed.has(&GPU) {
        return Err(usage!("a deployment file does not say what it runs on")
            .with_hint("name the GPUs, such as --gpu 2xh100"));
    }
    Ok(typed.clone())
}

/// A warning for each option that can change neither a claim's outcome nor a table.
pub(super) fn without_effect(options: &Options, names_a_rig: bool) -> Vec<Caveat> {
    let mut unused = vec![(RAM_BANDWIDTH.name(), "claims and tables have no speeds")];
    if !names_a_rig {
        unused.extend([RESERVE.name(), RAM.name()].map(|name| (name, "the claim names no GPU")));
    }
    unused.retain(|(name, _)| options.text(name).is_some());
    unused.into_iter().map(|(name, why)| Caveat::no_effect(name, why)).collect()
}
