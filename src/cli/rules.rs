//! `vram-fit rules`.

use super::estimate;
use super::train::StepFlags;
use crate::error::Result;
use crate::fit::rules;

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    main: estimate::Args,
    #[command(flatten)]
    step: StepFlags,
}

pub(super) fn run(Args { main, step }: &Args) -> Result<()> {
    let mut query = main.sizing.query(&main.catalog.read()?)?;
    if main.sizing.work.gpu.is_empty() {
        query.rigs.clear();
    }
    let model = main.model.load(&query.quants)?;
    let unknown = if main.model.model.is_none() {
        main.model.dimensions.overrides().missing()
    } else {
        Vec::new()
    };
    main.output.show(&rules::compare(&model, &query, &step.options(), &unknown)?)
}
