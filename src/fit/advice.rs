//! The ways out for one cell of a table, each tried before it is offered.

use super::runner::Job;
use super::site::Site;
use super::{Advice, Alternative, Change, Query, Verdict, selection};
use crate::engine::{CacheType, Engine};
use crate::units::Tokens;

/// What most people run, and so what the advice starts from.
const USUAL_CONTEXT: u64 = 8192;
/// Q4_K_M's.
const USUAL_GGUF_BITS: f64 = 4.85;
const USUAL_BITS: f64 = 16.0;

/// One piece of advice for each rig.
pub(super) fn for_table(
    query: &Query,
    jobs: &[Job],
    contexts: &[Tokens],
    sites: &[Site],
) -> Vec<Advice> {
    let unusualness = |job: &&Job| {
        let usual = if job.engine == Engine::LlamaCpp { USUAL_GGUF_BITS } else { USUAL_BITS };
        if job.quant.to_string() == "Q4_K_M" {
            0
        } else {
            1 + ((bits_per_weight(job) - usual).abs() * 100.0) as u64
        }
    };
    let context = contexts.iter().min_by_key(|context| context.get().abs_diff(USUAL_CONTEXT));
    let Some((job, &context)) = jobs.iter().min_by_key(unusualness).zip(context) else {
        return Vec::new();
    };

    let sibling =
        |quant, cache| Job::new(job.model, query, job.engine, quant, cache, job.batch).ok();
    let unlisted = selection::ladder(job.model, job.engine)
        .into_iter()
        .filter(|quant| jobs.iter().all(|job| job.quant != *quant));
    let unlisted: Vec<_> = unlisted.filter_map(|quant| sibling(quant, query.kv_type)).collect();
    let mut by_bits: Vec<_> = jobs.iter().chain(&unlisted).collect();
    by_bits.sort_by_cached_key(|job| std::cmp::Reverse(job.weights()));
    let halved = CacheType::halved(job.engine).filter(|_| !job.runner.cache_type().is_quantized());
    let halved = halved.and_then(|cache| sibling(job.quant.clone(), Some(cache)));

    let for_site = |site: &Site| {
        let fit = job.fit(context, site).ok()?;
        let is_short = fit.verdict != Verdict::Fits;
        let best = by_bits.iter().find(|job| job.runner.fits(context, site));
        let shorter = fit.longest_context.filter(|longest| is_short && longest.get() > 0);
        let more = is_short.then(|| job.fewest_cards(context, site, Verdict::Fits)).flatten();
        let more =
            more.filter(|&count| count > site.rooms.len()).and_then(|count| site.grown_to(count));
        let alternatives = [
            best.and_then(|best| alternative(Change::BestQuant, best, context, site)),
            shorter.and_then(|shorter| alternative(Change::ShorterContext, job, shorter, site)),
            halved.as_ref().and_then(|halved| {
                let longest = halved
                    .fit(context, site)
                    .ok()?
                    .longest_context
                    .filter(|&longest| Some(longest) > fit.longest_context)?;
                alternative(Change::QuantizedCache, halved, context.min(longest), site)
            }),
            more.and_then(|site| alternative(Change::MoreCards, job, context, &site)),
        ];
        let alternatives = alternatives.into_iter().flatten().collect();
        Some(Advice {
            engine: job.engine,
            quant: job.quant.to_string(),
            context,
            fit,
            alternatives,
        })
    };
    sites.iter().filter_map(for_site).collect()
}

fn alternative(change: Change, job: &Job, context: Tokens, site: &Site) -> Option<Alternative> {
    Some(Alternative {
        change,
        quant: job.quant.to_string(),
        bits_per_weight: (bits_per_weight(job) * 100.0).round() / 100.0,
        context,
        kv_type: job.runner.cache_type().to_string(),
        fit: job.fit(context, site).ok().filter(|fit| fit.verdict == Verdict::Fits)?,
    })
}

fn bits_per_weight(job: &Job) -> f64 {
    8.0 * job.weights().as_f64() / job.model.parameters.max(1) as f64
}
