//! Whether commands and deployments start, and what to change, in sentences.

use crate::caveat::{Caveat, Code, Typo};
use crate::deployment::FlagChange;
use crate::engine::Reason;
use crate::explain::{Explained, Explanation, Remedy, RigExplanation, label};
use crate::placement::Verdict;
use crate::planner::Finding;
use crate::report::Unit;
use crate::text::some_of;

/// The headline has no more changes than this, if they are listed below it.
const MOST_CHANGES: usize = 2;
const MOST_FAILURES: usize = 4;

/// A verdict for each rig, or for the only one also its reason and its remedy.
pub(crate) fn headline(explanation: &Explanation, unit: Unit) -> Vec<String> {
    let servers = &explanation.servers;
    let mut sentences: Vec<_> = explanation.rigs.iter().map(|rig| verdict(servers, rig)).collect();
    let [rig] = &explanation.rigs[..] else { return sentences };
    let ([server], [finding]) = (&servers[..], &rig.findings[..]) else {
        let failing =
            servers.iter().zip(&rig.findings).filter(|(_, it)| it.verdict() == Verdict::No);
        sentences.extend(failing.take(MOST_FAILURES).map(|(server, finding)| {
            let (name, why) = (
                label(&server.name, server.place.as_ref()),
                super::reasons(&finding.outcome, unit),
            );
            format!("{name} {}: {why}.", failure(finding, ""))
        }));
        sentences.extend(blame(rig, explanation.is_in_yaml));
        return sentences;
    };
    let (id, why) = (&server.model.id, super::reasons(&finding.outcome, unit));
    sentences.push(format!("It asks for {id}, {}: {why}.", super::work(finding)));
    sentences.extend(blame(rig, explanation.is_in_yaml));
    if finding.setup.context_factor > 1.0
        && explanation.caveats.has(Code::PastTheLimit)
        && rig.starts()
    {
        sentences.push("Its rope scaling extends the model's context that far.".into());
    }
    if let Some(would_start) = rig.starts_on_whole_rig {
        let gain = if would_start { ", where it would start as it is" } else { "" };
        sentences.push(format!(
            "It sets which GPUs are visible, and the whole rig is {}{gain}.",
            rig.machine.rig.name()
        ));
    }
    sentences
}

fn verdict(servers: &[Explained], explained: &RigExplanation) -> String {
    let (rig, probably) =
        (explained.rig().name(), if explained.is_certain { "" } else { " probably" });
    let (subject, start, its) = match servers {
        [Explained { place: None, .. }] => ("This command".into(), "starts", "the"),
        [only] => (label(&only.name, only.place.as_ref()), "starts", "the"),
        [_, _] => ("Both servers".into(), "start together", "a"),
        _ => (format!("All {} servers", servers.len()), "start together", "a"),
    };
    match (explained.verdict(), &explained.findings[..]) {
        (Verdict::No, [only]) => {
            format!("{subject}{probably} {}.", failure(only, &format!(" on {rig}")))
        }
        (Verdict::No, _) => format!(
            "These {} servers{probably} do not all start as written on {rig}.",
            servers.len()
        ),
        (Verdict::Fits, _) => format!("{subject}{probably} {start} on {rig}."),
        (Verdict::Tight, _) => {
            format!("{subject}{probably} {start} on {rig}, with little memory to spare.")
        }
        (Verdict::Offload, _) if explained.rig().is_cpu() => {
            format!("{subject}{probably} {start} on the CPU.")
        }
        (Verdict::Offload, _) => {
            format!("{subject}{probably} {start} on {rig}, with part of {its} model in RAM.")
        }
    }
}

/// What a server does whose verdict is no.
pub(crate) fn failure(finding: &Finding, on_rig: &str) -> String {
    match &finding.outcome.reasons[..] {
        // A server whose KV pool is too small may come up, and then turn requests away.
        [Reason::PoolTooSmall { starts: true, .. }, ..] => {
            format!("starts{on_rig}, but cannot serve all that it asks for")
        }
        [Reason::PastTheLimit { .. }, ..] if on_rig.is_empty() => "cannot serve its context".into(),
        [Reason::PastTheLimit { .. }, ..] => {
            format!("cannot serve its context{on_rig}, or on any GPU")
        }
        // From 0.34, vLLM takes what is left, if the others have taken theirs by then.
        [Reason::ShareTaken { .. }] => format!("cannot have its share{on_rig}"),
        _ => format!("does not start{on_rig}"),
    }
}

/// Which flags are to blame, or that no flag is.
fn blame(rig: &RigExplanation, is_in_yaml: bool) -> Option<String> {
    let is_placeholder = |it: &Finding| {
        matches!(it.outcome.reasons[0], Reason::Stopped(Caveat::Mistyped(Typo::Placeholder(_))))
    };
    match (rig.remedies.first(), &rig.findings[..]) {
        (Some(nearest), _) => Some(fix(nearest, is_in_yaml)),
        (None, all) if rig.starts() || all.iter().any(is_placeholder) => None,
        (None, [only]) => {
            let more = only.more_cards_needed().map(|it| format!("; it needs {it} such GPUs"));
            Some(format!(
                "No change of flags was found that makes it start there{}.",
                more.unwrap_or_default()
            ))
        }
        (None, _) => Some("No change of flags was found that makes them all start there.".into()),
    }
}

fn fix(remedy: &Remedy, is_in_yaml: bool) -> String {
    let is_listed = remedy.changes().any(|it| it.line.is_some());
    match &remedy.changes().map(change_at).collect::<Vec<_>>()[..] {
        [] => match remedy.servers.iter().find_map(|it| it.quant.as_ref()) {
            Some(quant) => format!("To fix it, use the model in {quant}."),
            None if is_in_yaml => "To fix it, mend what the warnings name.".into(),
            None => "The command below has that mended.".into(),
        },
        all if all.len() > MOST_CHANGES && is_listed => {
            format!("To fix it, make the {} changes below.", all.len())
        }
        [only] => format!("To fix it, {only}."),
        [most @ .., last] => format!("To fix it, {} and {last}.", most.join(", ")),
    }
}

/// A change with its line, or else its server.
pub(crate) fn change_at(it: &FlagChange) -> String {
    let place = it.place().map(|place| format!(" at {place}"));
    change(it)
        + &place.or(it.server.as_ref().map(|name| format!(" for {name}"))).unwrap_or_default()
}
/// `change -c 8192 to -c 4096`.
pub(crate) fn change(change: &FlagChange) -> String {
    let step = match &change.in_short {
        [Some(written), Some(corrected)] => format!("change {written} to {corrected}"),
        [Some(written), None] => format!("leave out {written}"),
        [None, corrected] => format!("add {}", corrected.as_deref().unwrap_or_default()),
    };
    match (&change.shared_with[..], &change.server) {
        ([], _) => step,
        (others, server) => format!(
            "copy the key that is shared with {} into {}, and there {step}",
            some_of(others),
            server.as_deref().unwrap_or("the service")
        ),
    }
}
