//! The options of `explain`.

use crate::limits;
use crate::options::{NamedOption, OptionList, values};

pub(super) const MODEL: NamedOption<String> = NamedOption::new(
    "model",
    "[SERVER=]MODEL",
    "Size this model in the place of the command's, such as a file that is not here",
    values::text,
)
.list();
pub(super) const SERVICE: NamedOption<Vec<String>> = NamedOption::new(
    "service",
    "NAME",
    "Explain only these services or workloads of a file [default: those that start]",
    values::names,
)
.list();
// `vram-fit MODEL` has options of the same names, which help describes otherwise.
pub(super) const QUANT: NamedOption<String> = NamedOption::new(
    "quant",
    "NAME",
    "The quantization, if the command does not show it",
    values::text,
)
.short('q');
pub(super) const DRAFT: NamedOption<String> = NamedOption::new(
    "draft",
    "MODEL",
    "Size this draft model in the place of the command's",
    values::text,
);
pub(super) const BATCH: NamedOption<u64> = NamedOption::up_to::<{ limits::BATCH }>(
    "batch",
    "Sequences that a server must hold at once, if the command does not say [default: 1]",
)
.aliases(&["users"]);
pub(super) const ENGINE_VERSION: NamedOption<String> = NamedOption::new(
    "engine-version",
    "VERSION",
    "The release or build that runs it [default: the image's, or the current one]",
    values::text,
);

pub(super) const STRICT: NamedOption<bool> = NamedOption::switch(
    "strict",
    "Exit with 1 unless the command is known to start and to do what it says",
)
.local();

/// What `explain` takes beyond the rig, `--reserve`, `--ram` and the Hub's options.
pub(crate) const OPTIONS: OptionList =
    &[&MODEL, &SERVICE, &QUANT, &DRAFT, &BATCH, &ENGINE_VERSION, &STRICT];
/// Those of them that `check` takes for a deployment file, and lacks otherwise.
pub(crate) const FILE_OPTIONS: OptionList = &[&MODEL, &SERVICE];
