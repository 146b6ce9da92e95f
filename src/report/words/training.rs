//! The verdict of `train` in sentences.

use crate::options::as_flag;
use crate::placement::Verdict;
use crate::report::{Unit, words};
use crate::text;
use crate::training::options::METHOD;
use crate::training::{Method, TrainFit, TrainSetup, Training};

/// A sentence for each rig, and the figures too if there is one rig.
pub(crate) fn headline(report: &Training, unit: Unit) -> Vec<String> {
    let name = &words::model(&report.model);
    let is_one_method =
        report.estimates.iter().all(|it| it.settings.method == report.estimates[0].settings.method);
    let mut sentences = Vec::new();
    for setup in &report.setups {
        let estimate = &setup.unchanged;
        let asked = if is_one_method { Some(estimate.settings.method) } else { None };
        let fit = &estimate.fits[0];
        sentences.push(verdict(name, setup, asked, fit));
        if report.setups.len() == 1 {
            let about = if estimate.basis.is_guess() { "roughly " } else { "" };
            sentences.push(figures(setup, report.model.layers.is_some(), about, unit));
            if let (Verdict::No, Some(count)) = (setup.verdict, setup.cards_needed) {
                sentences.push(format!("That takes {count} such GPUs."));
            }
            if fit.verdict != Verdict::Fits && is_one_method {
                sentences.push(unchanged(estimate.settings.method, fit, unit));
            }
        }
    }
    sentences
}

/// `asked` is the method, if only one was sized.
fn verdict(name: &str, setup: &TrainSetup, asked: Option<Method>, fit: &TrainFit) -> String {
    let rig = words::rig(&setup.machine.rig);
    // The sentence names the method in words.
    let others = setup.options.iter().filter(|(name, _)| **name != METHOD.name());
    let flags = others.map(|(name, value)| as_flag(name, value)).collect::<Vec<_>>().join(" ");
    let with = if flags.is_empty() { flags } else { format!(" with {flags}") };
    let method = setup.method.in_words();
    let fits = if setup.verdict == Verdict::Fits { "fits" } else { "barely fits" };
    match asked {
        Some(asked) if !setup.verdict.is_held() => {
            format!("{name} does not fit {rig} for {}.", asked.in_words())
        }
        None if !setup.verdict.is_held() => format!("{name} does not fit {rig} for fine-tuning."),
        Some(asked) if asked != setup.method => {
            let as_asked =
                if fit.verdict == Verdict::Tight { "is tight on" } else { "does not fit" };
            format!(
                "{name} {as_asked} {rig} for {}, but {fits} for {method}{with}.",
                asked.in_words()
            )
        }
        _ => format!("{name} {fits} {rig} for {method}{with}."),
    }
}

fn figures(setup: &TrainSetup, is_text: bool, about: &str, unit: Unit) -> String {
    let sequences = text::counted(setup.batch, "sequence");
    let tokens = is_text.then(|| format!(" on {sequences} of {} tokens", setup.context));
    let tokens = tokens.unwrap_or_default();
    let subject = if setup.verdict.is_held() {
        format!("A step{tokens}")
    } else {
        format!("Even with every saving, {}{tokens}", setup.method.in_words())
    };
    let (needed, available) = (unit.size(setup.total_bytes), unit.size(setup.available_bytes));
    match setup.sharding {
        Some(sharding) => {
            format!(
                "{subject} needs {about}{needed} on each GPU under {sharding}; each has {available}."
            )
        }
        None => format!("{subject} needs {about}{needed}; the GPU has {available}."),
    }
}

fn unchanged(method: Method, fit: &TrainFit, unit: Unit) -> String {
    let each = if fit.count > 1 { " on each GPU" } else { "" };
    let more = match fit.cards_needed {
        Some(count) if count > fit.count => format!(", or {count} such GPUs"),
        _ => String::new(),
    };
    let (method, total) = (method.in_words(), unit.size(fit.at_peak.total()));
    format!("With no changes, {method} needs {total}{each}{more}.")
}
