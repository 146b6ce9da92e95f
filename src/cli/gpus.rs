//! `vram-fit gpus`.

use super::output::OutputFlags;
use super::sizing_flags::CatalogFlag;
use crate::error::{Error, Result};
use crate::fit::SCHEMA;
use crate::report::view::gpus::{Listed, Report};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Part of a card's name, or a vendor
    word: Vec<String>,
    #[command(flatten)]
    catalog: CatalogFlag,
    #[command(flatten)]
    output: OutputFlags,
}

pub(super) fn run(args: &Args) -> Result<()> {
    let (catalog, word) = (args.catalog.read()?, args.word.join(" "));
    let gpus: Vec<_> =
        catalog.search(&word).into_iter().map(|(card, aliases)| Listed { card, aliases }).collect();
    if gpus.is_empty() {
        return Err(Error::usage(format_args!("no card's name has `{word}`"))
            .with_hint("run `vram-fit gpus` to see them all"));
    }
    args.output.show(&Report { schema: SCHEMA, gpus })
}
