//! A set-up in words.

use super::capitalized;
use crate::engine::Pool;
use crate::limits;
use crate::model::Packing;
use crate::options::as_flag;
use crate::placement::Verdict;
use crate::planner::{Finding, Setup};
use crate::quant::Quant;
use crate::report::Unit;
use crate::text::counted;
use crate::units::Tokens;

/// `Q4_K_M`, `FP8 as published`.
pub(crate) fn weights(finding: &Finding) -> String {
    match finding.stored_as {
        None | Some(Packing::Unknown | Packing::Integers)
            if finding.setup.quant == Quant::NATIVE =>
        {
            "the checkpoint".into()
        }
        Some(packing) => format!("{packing} as published"),
        None => finding.setup.quant.to_string(),
    }
}

/// `Q4_K_M at 8K context`, `fp8 at 32K context for 50 users`.
pub(crate) fn work(finding: &Finding) -> String {
    let mut work = weights(finding);
    if finding.has_context() {
        work += &format!(" at {} context", finding.setup.context);
    }
    if finding.setup.users > 1 {
        work += &format!(" for {}", counted(finding.setup.users, "user"));
    }
    work
}

/// `8x H200`, or `3 servers of 8x H200`.
pub(crate) fn servers(setup: &Setup) -> String {
    match setup.servers {
        1 => setup.machine.rig.name(),
        servers => format!("{servers} servers of {}", setup.machine.rig.name()),
    }
}

/// `TP 8, PP 2`; empty for one GPU.
pub(crate) fn layout(Pool { layout, .. }: Pool) -> String {
    let replicas = if layout.dp_attention { "DP attention" } else { "DP" };
    let sizes = [("TP", layout.tensor), ("PP", layout.pipeline), (replicas, layout.data)];
    let sizes =
        sizes.into_iter().filter(|it| it.1 > 1).map(|(name, size)| format!("{name} {size}"));
    sizes.chain(layout.expert.then(|| "EP".into())).collect::<Vec<_>>().join(", ")
}

/// ` (TP 8, PP 2)`, or nothing.
pub(crate) fn in_layout(finding: &Finding) -> String {
    let layout = finding.outcome.details.pool.map(layout).filter(|it| !it.is_empty());
    layout.map(|layout| format!(" ({layout})")).unwrap_or_default()
}

/// What sets a finding apart from the `usual` cell, beyond its weights and context:
/// ` on 2x RTX 4090 with q8_0 KV cache`.
pub(crate) fn differences(finding: &Finding, usual: &Setup) -> String {
    let (setup, details) = (&finding.setup, &finding.outcome.details);
    let (mut words, mut with) = (String::new(), Vec::new());
    if setup.engine != usual.engine {
        words += &format!(" in {}", setup.engine);
    }
    if setup.gpus() != usual.gpus() {
        words += &format!(" on {}", servers(setup));
    }
    if setup.cache_type.is_some() && setup.cache_type != usual.cache_type {
        with.push(format!("{} KV cache", finding.profile.cache_name));
    }
    with.extend(setup.raised_limit.map(|_| "the GPU's limit raised".into()));
    if details.pool.is_none() {
        let added = setup.settings();
        let added = added.iter().filter(|(name, _)| usual.options.text(name).is_none());
        with.extend(added.map(|(name, value)| as_flag(name, value)));
    }
    if !with.is_empty() {
        words += &format!(" with {}", with.join(" and "));
    }
    let left_out: Vec<_> = setup.left_out_of(usual).collect();
    if !left_out.is_empty() && setup.engine == usual.engine {
        words += &format!(" without --{}", left_out.join(" and --"));
    }
    words
}

/// A way to run the model: what it is, and how far it goes or what it leaves in RAM.
pub(crate) fn way(finding: &Finding, usual: &Setup, unit: Unit) -> String {
    let (setup, mut way) = (&finding.setup, weights(finding));
    let is_plan = setup.users > 1 && setup.engine.serves();
    let longest =
        longest_context(finding).filter(|_| finding.verdict() == Verdict::Fits && !is_plan);
    if finding.has_context() && longest.is_none() && !(is_plan && setup.context == usual.context) {
        way += &format!(" at {} context", setup.context);
    }
    if is_plan && setup.gpus() == usual.gpus() {
        way += &format!(" on {}", super::rig(&setup.machine.rig));
    }
    way += &(differences(finding, usual) + &in_layout(finding));
    capitalized(&match (finding.verdict(), longest) {
        (Verdict::Offload, _) => format!("{way}, {} in RAM", unit.size(finding.outcome.ram())),
        (Verdict::Tight, _) => format!("{way}, with little to spare"),
        (_, Some(_)) if finding.longest_context == Some(Tokens::new(limits::CONTEXT)) => {
            format!("{way}, at any context")
        }
        (_, Some(longest)) => format!("{way}, up to {longest} context"),
        (_, None) => way,
    })
}

/// The longest context that fits.
pub(crate) fn longest_context(finding: &Finding) -> Option<String> {
    context_limit(finding.longest_context?)
}

/// A limit, rounded down; `None` for zero.
pub(crate) fn context_limit(longest: Tokens) -> Option<String> {
    match longest.get() {
        0 => None,
        limits::CONTEXT => Some("any".into()),
        _ => Some(longest.in_whole_k().to_string()),
    }
}

/// `, with 20.9 GiB in RAM`, or nothing.
pub(crate) fn in_ram(finding: &Finding, unit: Unit) -> String {
    let ram = with_ram(finding, unit);
    if ram.is_empty() { ram } else { format!(",{ram}") }
}

/// The same with no comma, for the middle of a sentence.
pub(crate) fn with_ram(finding: &Finding, unit: Unit) -> String {
    let ram = finding.is_offloaded().then(|| unit.size(finding.outcome.ram()));
    ram.map(|ram| format!(" with {ram} in RAM")).unwrap_or_default()
}

/// Explains the layouts of these findings, if any has one.
pub(crate) fn parallelism<'a>(findings: impl Iterator<Item = &'a Finding>) -> Option<String> {
    let layouts: Vec<_> = findings.filter_map(|it| Some(it.outcome.details.pool?.layout)).collect();
    let kinds = [
        (layouts.iter().any(|it| it.tensor > 1), "TP is tensor"),
        (layouts.iter().any(|it| it.pipeline > 1), "PP is pipeline"),
        (layouts.iter().any(|it| it.data > 1), "DP is data"),
        (layouts.iter().any(|it| it.expert), "EP is expert"),
    ];
    let kinds: Vec<_> = kinds.into_iter().filter(|it| it.0).map(|it| it.1).collect();
    (!kinds.is_empty()).then(|| format!("{} parallelism.", kinds.join(", ")))
}
