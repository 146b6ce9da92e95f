//! Speeds, waits and costs in words. Two significant digits are more than any of them is good for.

use crate::engine::Outcome;
use crate::planner::{Finding, policy};
use crate::speed::{Condition, Conditions, Figure, Throughput, significant};
use crate::text::{self, counted};
use crate::units::Tokens;

/// Tokens a second.
pub(crate) fn rate(per_second: f64) -> String {
    match per_second {
        ..0.095 => significant(per_second, 2).to_string(),
        ..9.95 => format!("{per_second:.1}"),
        ..9950.0 => significant(per_second, 2).to_string(),
        _ => text::grouped(significant(per_second, 2) as u64),
    }
}

/// One sequence's tokens a second.
pub(crate) fn speed(outcome: &Outcome) -> Option<String> {
    outcome.tokens_per_second().map(rate)
}

/// How long the prompt takes: `0.4 s`, `20 s`, `3.5 min`.
pub(crate) fn wait(outcome: &Outcome) -> Option<String> {
    Some(duration(outcome.prompt_speed()?.seconds()))
}

pub(crate) fn duration(seconds: f64) -> String {
    let (figure, unit) = match seconds {
        ..99.5 => (seconds.max(0.01), "s"),
        ..5970.0 => (seconds / 60.0, "min"),
        _ => (seconds / 3600.0, "h"),
    };
    format!("{} {unit}", rate(figure))
}

/// An amount in the currency of the price that it comes from.
pub(crate) fn money(amount: f64) -> String {
    if amount < 0.095 { significant(amount, 2).to_string() } else { format!("{amount:.2}") }
}

/// `, at about 35 tokens/s`, or nothing.
pub(crate) fn at_speed(finding: &Finding) -> String {
    let each = if finding.setup.users > 1 { " for one user alone" } else { "" };
    speed(&finding.outcome).map(|it| format!(", at about {it} tokens/s{each}")).unwrap_or_default()
}

/// `a 28K prompt`, `an 800-token prompt`.
pub(crate) fn a_prompt(length: Tokens) -> String {
    let length = length.to_string();
    let digits = length.trim_end_matches(char::is_alphabetic);
    let is_teen = digits.len() % 3 == 2 && (digits.starts_with("11") || digits.starts_with("18"));
    let article = if digits.starts_with('8') || is_teen { "an" } else { "a" };
    format!("{article} {length}{} prompt", if digits == length { "-token" } else { "" })
}

/// `a 28K prompt takes about 20 s`.
pub(crate) fn prompt_takes(finding: &Finding) -> Option<String> {
    let (prompt, wait) = (finding.outcome.prompt_speed()?.exchange.prompt, wait(&finding.outcome)?);
    let when = if finding.setup.users > 1 { " on an idle server" } else { "" };
    Some(format!("{} takes about {wait}{when}", a_prompt(prompt)))
}

/// The speed and the wait, or each user's speed, to end a line that names the set-up.
pub(crate) fn pace(finding: &Finding) -> String {
    match finding.load() {
        Some(load) => format!(", at about {} tokens/s each", rate(load.each())),
        None => {
            at_speed(finding)
                + &prompt_takes(finding).map(|it| format!("; {it}")).unwrap_or_default()
        }
    }
}

/// `prompts of 7K tokens and replies of 1K`.
pub(crate) fn requests(load: Throughput) -> String {
    format!("prompts of {} tokens and replies of {}", load.exchange.prompt, load.exchange.reply)
}

/// What follows the sentence that has one sequence's speed: the wait, the load, its cost, and what
/// is untested.
pub(crate) fn beyond_speed(finding: &Finding) -> Vec<String> {
    let under_load = finding.load().map(|load| {
        let range = load.spread.map(|spread| {
            let [least, most] = [spread.recip(), spread].map(|it| rate(load.per_second * it));
            format!(" (likely {least} to {most})")
        });
        let (users, each, all) =
            (counted(load.users, "user"), rate(load.each()), rate(load.per_second));
        format!(
            "With {users} sending {}, each gets about {each} tokens/s, and all together {all}{}.",
            requests(load),
            range.unwrap_or_default()
        )
    });
    let cost = finding.cost_per_million_tokens().map(|cost| {
        format!(
            "At that load and your price, a million generated tokens cost about {}.",
            money(cost)
        )
    });
    let wait = prompt_takes(finding).map(|it| super::sentence(&it));
    [wait, under_load, cost, untested([finding].into_iter())].into_iter().flatten().collect()
}

/// All that is known of a finding's speed, where no sentence has named the set-up's context.
pub(crate) fn speeds(finding: &Finding) -> Vec<String> {
    let Some(speed) = speed(&finding.outcome) else { return Vec::new() };
    let first = format!("One sequence gets about {speed} tokens/s with its context full.");
    [vec![first], beyond_speed(finding)].concat()
}

/// `gets about 15 tokens/s each`. Where the speed is unknown, it is the most that it can be.
pub(super) fn delivered(it: &Finding) -> String {
    let bound = if it.speed_each().is_some() { "about" } else { "at most" };
    let whom = if it.setup.users > 1 { " each" } else { "" };
    format!("gets {bound} {} tokens/s{whom}", rate(policy::delivered(&it.setup, &it.outcome)))
}

/// Which of these findings' figures no published run backs, if any.
pub(crate) fn untested<'a>(findings: impl Iterator<Item = &'a Finding>) -> Option<String> {
    untested_among(findings, |_| true)
}

/// The same for a table that has no other figure.
pub(crate) fn untested_generation<'a>(
    findings: impl Iterator<Item = &'a Finding>,
) -> Option<String> {
    untested_among(findings, |figure| figure == Figure::Generation)
}

fn untested_among<'a>(
    findings: impl Iterator<Item = &'a Finding>,
    is_shown: fn(Figure) -> bool,
) -> Option<String> {
    let all = findings.flat_map(|it| &it.outcome.speed).flat_map(|it| &it.untested);
    let all: Vec<_> = all.filter(|it| is_shown(it.0)).collect();
    let figures =
        [(Figure::Generation, "generation"), (Figure::Prompt, "prompts"), (Figure::Load, "load")];
    let mut groups: Vec<(Conditions, Vec<&str>)> = Vec::new();
    for (figure, name) in figures {
        let own = all.iter().filter(|it| it.0 == figure).map(|it| it.1).reduce(Conditions::and);
        let Some(own) = own else { continue };
        match groups.iter_mut().find(|it| it.0 == own) {
            Some((_, names)) => names.push(name),
            None => groups.push((own, vec![name])),
        }
    }
    let parts = groups.into_iter().map(|(conditions, names)| {
        let conditions: Vec<_> = conditions.iter().filter_map(circumstance).collect();
        format!("for {} {}", listed(&names, "and"), listed(&conditions, "or"))
    });
    let parts: Vec<_> = parts.collect();
    (!parts.is_empty()).then(|| format!("The speed is untested {}.", parts.join(", and ")))
}

fn listed(words: &[&str], conjunction: &str) -> String {
    match words {
        [most @ .., last] if !most.is_empty() => {
            format!("{} {conjunction} {last}", most.join(", "))
        }
        _ => words.concat(),
    }
}

/// `None` for those that need no runs of their own.
fn circumstance(condition: Condition) -> Option<&'static str> {
    use Condition::*;
    Some(match condition {
        Cuda | Amd | Metal | Fp8 | Fp4 | QuantizedCache => return None,
        Geforce => "on GeForce cards",
        Workstation => "on NVIDIA's workstation and inference GPUs",
        DataCentre => "on NVIDIA's data-centre GPUs",
        Gtx => "on NVIDIA GPUs without tensor cores",
        OlderRadeon => "on Radeons before RDNA 3",
        Rdna3 => "on RDNA 3",
        Rdna4 => "on RDNA 4",
        Cdna => "on AMD Instinct",
        Intel => "on Intel GPUs",
        Apple => "on Apple chips before the M5",
        AppleM5 => "on Apple's M5 and later",
        UnknownGpu => "on this kind of GPU",
        Cpu => "on the CPU alone",
        Experts => "with a mixture of experts",
        Recurrent => "with recurrent layers",
        LatentAttention => "with latent attention",
        SparseAttention => "with sparse attention",
        LongContext => "past 64K of context",
        Offload => "with an offload",
        LayerSplit => "with layers split among GPUs",
        TensorSplit => "with tensors split over NVLink",
        TensorSplitOnPcie => "with tensors split over PCIe",
        SeveralNodes => "across nodes",
        UnlikeGpus => "with unlike GPUs side by side",
        ContextParallel => "with context parallelism",
        CacheInRam => "with the KV cache in RAM",
        NoGraphs => "without CUDA graphs",
        LinkedReplicas => "with replicas that share their experts",
        Sglang => "in SGLang",
        QuantizedWeights => "with such quantized weights",
        UnfusedAttention => "without flash attention",
        MtpDraft => "with an MTP draft",
        HeadDraft => "with an EAGLE or DFlash draft",
        ModelDraft => "with a draft model",
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prompt_takes_the_article_that_its_length_is_spoken_with() {
        let said = [28 << 10, 8 << 10, 11 << 10, 112 << 10, 18_000, 1800]
            .map(|it| a_prompt(Tokens::new(it)));
        let right = ["a 28K", "an 8K", "an 11K", "a 112K", "an 18000-token", "a 1800-token"];
        assert_eq!(said, right.map(|it| format!("{it} prompt")));
    }

    #[test]
    fn rates_have_two_digits() {
        assert_eq!(
            [0.04, 2.14, 9.96, 37.4, 126.0, 1949.0, 23_456.0].map(rate),
            ["0.04", "2.1", "10", "37", "130", "1900", "23,000"]
        );
    }
}
