//! Turns a parsed command into a set-up, with nothing improved.

use std::sync::Arc;

use super::options::{BATCH, DRAFT, ENGINE_VERSION, MODEL, QUANT};
use super::pasted::Pasted;
use crate::caveat::{Caveat, Caveats};
use crate::engine::{ENGINE, Quants, Reason};
use crate::error::{Error, Result, usage};
use crate::format::names;
use crate::hardware::{Catalog, Rig};
use crate::options::Options;
use crate::options::contexts::Context;
use crate::options::workload::{RAM, RAM_BANDWIDTH, RESERVE};
use crate::placement::Machine;
use crate::planner::{Planner, Setup, Trial, selection};
use crate::query::Query;
use crate::units::Tokens;

/// The context for a command that states none, if the model declares no limit either.
const FALLBACK_CONTEXT: Tokens = Tokens::new(4096);

/// What stays the same while different commands are tried.
#[derive(Clone, Copy)]
pub(super) struct AsWritten<'p, 'a> {
    pub planner: &'p Planner<'a>,
    pub catalog: &'p Catalog,
    /// The options of `explain` itself.
    pub given: &'p Options,
}

impl AsWritten<'_, '_> {
    /// What comes of a command on a rig.
    pub(super) fn trial(&self, pasted: &Pasted, rig: &Rig, caveats: &mut Caveats) -> Result<Trial> {
        let model = self.planner.model;
        let mut query = Query::from_options(&self.options(pasted, caveats)?, self.catalog)?;
        let quant = match &selection::rows(model, &query, pasted.engine)?[..] {
            [(_, quants)] if quants.len() == 1 => quants[0].clone(),
            _ => return Err(usage!("a command runs one quantization")),
        };
        let machine =
            Arc::new(Machine::new(rig.clone(), query.reserve, query.ram, query.ram_bandwidth));
        let setup = Setup {
            as_written: true,
            context_factor: pasted.parsed.context_factor.unwrap_or(1.0),
            ..Setup::asked(&query, pasted.engine, quant, FALLBACK_CONTEXT, &machine)?
        };
        if query.contexts.is_empty() {
            let own = self.planner.default_context(&setup)?.or(model.dims.max_context);
            caveats.extend(own.is_none().then_some(Caveat::UnstatedContext(FALLBACK_CONTEXT)));
            query.contexts.push(Context::Tokens(own.unwrap_or(FALLBACK_CONTEXT)));
        }
        let context = query.contexts_for(model, &[], caveats)?[0];
        caveats.extend(selection::missing_file(model, &setup.quant));
        let on_the_rig = Query { rigs: vec![rig.clone()], ..query };
        crate::advice::unused_options::warn(model, &on_the_rig, caveats);
        let mut trial = self.planner.trial(setup.at(context))?;
        if let Some(refusal) = &pasted.parsed.refusal {
            trial.outcome.overrule(Reason::Refused(refusal.into()));
        }
        Ok(trial)
    }

    /// The command's options under those of `explain`, with an engine and one quantization.
    /// `--gpu` is left out, so that `auto` is not probed again for each command.
    fn options(&self, pasted: &Pasted, caveats: &mut Caveats) -> Result<Options> {
        let (model, mut options) = (self.planner.model, pasted.parsed.options.clone());
        let over =
            self.given.only(&[&QUANT, &DRAFT, &ENGINE_VERSION, &RESERVE, &RAM, &RAM_BANDWIDTH]);
        over.iter().for_each(|(name, value)| options.set(name, value));
        match (self.given.text(BATCH.name()), options.text(BATCH.name())) {
            (Some(batch), None) => options.set(BATCH.name(), batch),
            (Some(_), Some(own)) => {
                caveats.no_effect(BATCH.name(), format!("the command sets it to {own}"))
            }
            (None, _) => {}
        }
        options.set(ENGINE.name(), pasted.engine.id());
        // A file that was read says what it is better than its name does.
        let is_own_model = !self.given.has(&MODEL) && !self.given.has(&QUANT);
        if let ([only], true) = (&model.gguf_files[..], is_own_model) {
            options.set(QUANT.name(), &only.quant);
        } else if !options.has(&QUANT) {
            options.set(QUANT.name(), self.unstated_quant(pasted, caveats)?);
        } else if let Some(quant) = options.text(QUANT.name())
            && self.given.has(&MODEL)
            && !self.given.has(&QUANT)
            && pasted.engine.backend().quant_named(model, quant).is_none()
        {
            let why = format_args!("the command runs {quant}, which cannot be sized from --model");
            return Err(Error::usage(why)
                .with_hint("give --model a repository that has it, or name another with --quant"));
        }
        Ok(options)
    }

    fn unstated_quant(&self, pasted: &Pasted, caveats: &mut Caveats) -> Result<String> {
        let (model, backend) = (self.planner.model, pasted.engine.backend());
        // The name of the model that was replaced may hold it, as `m-Q8_0.gguf` and `m:8b-q8_0` do.
        let in_the_name = pasted.parsed.model.as_deref().and_then(names::gguf_quant);
        let as_stored =
            backend.quant_named(model, "native").filter(|_| model.gguf_files.is_empty());
        if let Some(quant) = as_stored.or_else(|| backend.quant_named(model, in_the_name?)) {
            return Ok(quant.to_string());
        }
        let names: Vec<_> =
            backend.quants(model, Quants::Usual).iter().map(ToString::to_string).collect();
        let usual = names.iter().find(|name| *name == pasted.engine.capabilities().usual_quant.0);
        let name = usual
            .or(names.first())
            .ok_or_else(|| usage!("{} cannot load this model", pasted.engine))?;
        if names.len() > 1 && self.given.has(&MODEL) {
            caveats.add(Caveat::UnstatedQuant(name.clone()));
        }
        Ok(name.clone())
    }
}
