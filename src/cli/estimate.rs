//! `vram-fit MODEL`: what fits where.

use super::model_flags::ModelFlags;
use super::output::OutputFlags;
use super::sizing_flags::{CatalogFlag, SizingFlags};
use crate::error::Result;

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Args {
    #[command(flatten)]
    pub sizing: SizingFlags,
    #[command(flatten)]
    pub catalog: CatalogFlag,
    #[command(flatten)]
    pub model: ModelFlags,
    #[command(flatten)]
    pub output: OutputFlags,
}

pub(super) fn run(args: &Args) -> Result<()> {
    let query = args.sizing.query(&args.catalog.read()?)?;
    let model = args.model.load(&query.quants)?;
    args.output.show(&crate::estimate(&model, &query)?)
}
