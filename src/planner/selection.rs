//! From what was typed to the engines that are in play, their quantizations, and the rigs.

use std::borrow::Cow;

use strum::VariantArray;

use super::policy;
use crate::caveat::Caveat;
use crate::engine::{Audience, ENGINE, Engine, Quants, Suitability};
use crate::error::{Error, Result, usage};
use crate::hardware::{Catalog, Rig};
use crate::model::Model;
use crate::quant::{BitsPerWeight, Quant, WeightFormat, quality};
use crate::query::Query;
use crate::text;

/// The quantizations to size, by engine, in the order asked. No list is empty.
pub(crate) type Rows = Vec<(Engine, Vec<Quant>)>;

/// The engines that the query leaves for the model, in the order of preference. There is at least one.
pub(crate) fn engines(model: &Model, query: &Query) -> Vec<Engine> {
    engines_for(model, query.batch.unwrap_or(1), &query.rigs, &query.engines)
}

pub(crate) fn engines_for(
    model: &Model,
    users: u64,
    rigs: &[Rig],
    allowed: &[Engine],
) -> Vec<Engine> {
    let suited: Vec<_> = allowed.iter().map(|&it| (it.backend().suitability(model), it)).collect();
    let best = suited.iter().map(|it| it.0).max().unwrap_or(Suitability::Unable);
    let mut able: Vec<_> = suited.iter().filter(|it| it.0 == best).map(|it| it.1).collect();
    if best == Suitability::Unable {
        // No engine loads it, so the most that can be said is the size of the checkpoint as it is.
        able.sort_by_key(|it| !it.backend().quants(model, Quants::Usual).contains(&Quant::NATIVE));
        able.truncate(1);
    }
    let runs = |engine: &Engine| rigs.iter().all(|rig| engine.runs_on(rig));
    if able.iter().any(runs) {
        able.retain(runs);
    }
    policy::engine_order(Some(model), users, rigs, able)
}

/// The query's quantizations, where those that select no engine are `usual`'s.
pub(crate) fn rows(model: &Model, query: &Query, usual: Engine) -> Result<Rows> {
    check_name_and_options_agree(model, query)?;
    let is_bound = usual.backend().suitability(model) >= Suitability::OwnFormat;
    // A server's engine takes PyTorch's types too.
    let is_served = usual.serves() && policy::is_crowd(query.batch.unwrap_or(1));
    let mut rows = Rows::new();
    if query.quants.is_empty() {
        rows.push((usual, usual.backend().quants(model, Quants::Usual)));
    }
    for name in query.quants.iter().map(|name| name.trim()) {
        let keeps = |owner: &Engine| {
            is_served
                && owner.capabilities().audience == Audience::Library
                && usual.backend().quant_named(model, name).is_some()
        };
        let owner = selected_by(name, &query.engines, query).filter(|it| !is_bound && !keeps(it));
        let engine = owner.unwrap_or(usual);
        let all = || engine.backend().quants(model, Quants::All);
        let quants = if is_all(name) { all() } else { vec![named(model, query, engine, name)?] };
        for quant in quants {
            match rows.iter_mut().find(|(known, _)| *known == engine) {
                Some((_, listed)) if listed.contains(&quant) => {}
                Some((_, listed)) => listed.push(quant),
                None => rows.push((engine, vec![quant])),
            }
        }
    }
    if rows.is_empty() || rows.iter().any(|(_, quants)| quants.is_empty()) {
        return Err(usage!("{usual} has no format for this model"));
    }
    Ok(rows)
}

/// The same under the first engine that has them all, for an answer in which nothing is tried.
pub(crate) fn first_rows(model: &Model, query: &Query) -> Result<Rows> {
    let all = engines(model, query).into_iter().map(|engine| rows(model, query, engine));
    all.reduce(|first, next| first.or_else(|error| next.map_err(|_| error)))
        .expect("there is an engine")
}

pub(crate) fn is_all(name: &str) -> bool {
    name.trim().eq_ignore_ascii_case("all")
}

/// A warning if the model is a GGUF repository, and this is none of its files.
pub(crate) fn missing_file(model: &Model, quant: &Quant) -> Option<Caveat> {
    let is_missing = !model.gguf_files.is_empty() && !matches!(quant, Quant::File(..));
    is_missing.then(|| Caveat::NoSuchFile { quant: quant.to_string() })
}

/// A name such as `llama3.1:8b` selects its engine as a flag would, so another engine's flag is an
/// error unless `--engine` settles it.
fn check_name_and_options_agree(model: &Model, query: &Query) -> Result<()> {
    let is_named = |engine: &&Engine| engine.backend().suitability(model) == Suitability::OwnName;
    let Some(named) = Engine::VARIANTS.iter().find(is_named) else { return Ok(()) };
    if query.options.has(&ENGINE) {
        return Ok(());
    }
    for (option, _) in query.options.iter() {
        let owners = Engine::owners_of(option);
        if let Some(owner) = owners.first()
            && !owners.contains(named)
        {
            return Err(usage!(
                "--{option} belongs to {owner}, and the model's name chose {named}"
            )
            .with_hint(format_args!("leave it out, or add --engine {}", owner.id())));
        }
    }
    Ok(())
}

/// The query with its rigs, which are the same for all of the models. Where none was named and a
/// model's engine runs on none of the default ones, as MLX does not, they are that engine's own.
pub(crate) fn with_rigs_for<'q>(models: &[&Model], query: &'q Query) -> Result<Cow<'q, Query>> {
    if !query.has_default_rigs {
        return Ok(Cow::Borrowed(query));
    }
    let mut query = query.clone();
    if query.rigs.is_empty() {
        query.rigs = Catalog::built_in().default_rigs()?;
    }
    let own = models.iter().map(|model| engines(model, &query)[0].capabilities().default_rigs);
    if let Some(names) = own.into_iter().find(|names| !names.is_empty()) {
        let catalog = Catalog::built_in();
        query.rigs = names.iter().map(|name| catalog.rig(name)).collect::<Result<_>>()?;
    }
    Ok(Cow::Owned(query))
}

/// A name that is also a plain width, as MLX's `4bit` is, selects an engine only where that runs.
fn selected_by(quant: &str, among: &[Engine], query: &Query) -> Option<Engine> {
    let runs =
        |engine: Engine| !query.rigs.is_empty() && query.rigs.iter().all(|it| engine.runs_on(it));
    let selects = |&it: &Engine| {
        (it.capabilities().owns_quant)(quant) && (width_in(quant).is_none() || runs(it))
    };
    among.iter().copied().find(selects)
}

fn named(model: &Model, query: &Query, engine: Engine, name: &str) -> Result<Quant> {
    let found = engine.backend().quant_named(model, name);
    found
        .or_else(|| of_width(model, engine, width_in(name)?))
        .or_else(|| BitsPerWeight::parse(name).map(Quant::Bits))
        .ok_or_else(|| unknown(model, query, engine, name))
}

/// The number in `q4`, `4bit` or `4-bit`.
fn width_in(name: &str) -> Option<u32> {
    let name = name.to_lowercase();
    let digits =
        name.strip_prefix('q').or_else(|| name.trim_end_matches('s').strip_suffix("bit"))?;
    digits.trim_end_matches(['-', ' ']).parse().ok()
}

/// The engine's usual quantization of this width. Where the repository has no such file, one of
/// that width that it has is better than a prediction.
fn of_width(model: &Model, engine: Engine, bits: u32) -> Option<Quant> {
    let backend = engine.backend();
    let usual = engine.capabilities().quants_by_width.iter().find(|(width, _)| *width == bits);
    let usual = usual.and_then(|(_, name)| backend.quant_named(model, name));
    let listed = backend.quants(model, Quants::Usual);
    if usual.as_ref().is_some_and(|usual| listed.contains(usual)) {
        return usual;
    }
    listed.into_iter().find(|quant| quality::width(model, quant) == Some(bits)).or(usual)
}

fn unknown(model: &Model, query: &Query, engine: Engine, name: &str) -> Error {
    let names_in = |engine: Engine| {
        engine.backend().quants(model, Quants::All).into_iter().map(|it| it.to_string())
    };
    if selected_by(name, Engine::VARIANTS, query).is_some()
        || name.parse::<WeightFormat>().is_ok()
        || width_in(name).is_some()
    {
        let own = names_in(engine).collect::<Vec<_>>().join(", ");
        return usage!("--quant {name}: {engine} has no such format for this model")
            .with_hint(format_args!("choose another --engine, or one of {own}"));
    }
    let names: Vec<_> = Engine::VARIANTS.iter().copied().flat_map(names_in).collect();
    let nearest = text::nearest(name, names.iter().map(|name| (name.as_str(), name.as_str())));
    usage!("--quant {name}: no such quantization is known").with_hint(format_args!(
        "the nearest are {nearest}; `all` and a width such as 4.25bpw work too"
    ))
}
