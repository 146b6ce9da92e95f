//! `vram-fit inspect`.

use super::model_flags::ModelFlags;
use super::output::OutputFlags;
use crate::error::Result;
use crate::fit::SCHEMA;
use crate::report::view::inspect::Report;

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    model: ModelFlags,
    #[command(flatten)]
    output: OutputFlags,
}

pub(super) fn run(args: &Args) -> Result<()> {
    args.output.show(&Report { schema: SCHEMA, found: args.model.load(&[])?.inspect() })
}
