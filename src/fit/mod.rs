//! Verdicts and searches: what fits, on how many cards, up to what context, and what to do if not.

mod advice;
mod answer;
mod llama;
mod query;
pub(crate) mod rules;
mod runner;
mod search;
mod selection;
mod site;
mod spread;
pub(crate) mod training;
mod transformers;
mod vllm;

pub(crate) use self::answer::{Advice, Alternative, Change, SCHEMA};
pub use self::answer::{Device, Estimate, Fit, Report, Verdict};
pub use self::query::Query;
pub(crate) use self::query::{Context, Reserve};
use self::runner::Job;
pub(crate) use self::site::DEFAULT_RAM_BANDWIDTH;
use self::site::Site;
use crate::caveat::{Caveats, Warning};
use crate::engine::{self, Engine};
use crate::error::Result;
use crate::model::Model;

/// Sizes a model for each quantization and context of the query, on each of its rigs.
///
/// # Errors
/// If the query names something unknown, or something that its engine cannot do with this model.
pub fn estimate(model: &Model, query: &Query) -> Result<Report> {
    let mut notes = Caveats::default();
    let contexts = query.contexts_for(model, query::DEFAULT_CONTEXTS, &mut notes)?;
    let batch = query.checked_batch()?;
    let sites = Site::all(query)?;
    let (mut estimates, mut advice) = (Vec::new(), Vec::new());
    for (engine, quants) in selection::tables(model, query, &mut notes)? {
        let jobs = quants
            .into_iter()
            .map(|quant| Job::new(model, query, engine, quant, query.kv_type, batch));
        let jobs = jobs.collect::<Result<Vec<_>>>()?;
        for job in &jobs {
            notes.absorb(job.caveats());
            estimates.extend(job.estimates(&contexts, &sites)?);
        }
        advice.extend(advice::for_table(query, &jobs, &contexts, &sites));
        notes.note(Warning::ALLOWANCE, allowance(engine));
    }
    Ok(Report {
        schema: SCHEMA,
        warnings: notes.warnings().to_vec(),
        model: model.summary(),
        estimates,
        advice,
        ram_bandwidth_gbs: query.ram_bandwidth.unwrap_or(DEFAULT_RAM_BANDWIDTH),
    })
}

fn allowance(engine: Engine) -> String {
    match engine {
        Engine::LlamaCpp => {
            format!("Totals assume {} on each card for the GPU runtime.", engine::llama::RUNTIME)
        }
        Engine::Vllm => {
            "Totals assume the CUDA context, libraries and graphs of published H100 logs."
                .to_owned()
        }
        Engine::Transformers => format!(
            "Totals assume {} on each card for the GPU runtime, and {:.0}% of working memory for fragmentation.",
            engine::transformers::RUNTIME,
            engine::transformers::FRAGMENTATION * 100.0
        ),
    }
}
