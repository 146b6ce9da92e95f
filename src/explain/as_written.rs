//! Turns a parsed command into a set-up, with nothing improved.

use std::sync::Arc;

use super::options::{BATCH, DRAFT, ENGINE_VERSION, MODEL, QUANT};
use super::pasted::Pasted;
use super::visible_gpus::Visible;
use super::{files, visible_gpus};
use crate::caveat::{Bearing, Caveat, Caveats};
use crate::engine::{ENGINE, Files, Quants, Reason};
use crate::error::{Error, Result, usage};
use crate::format::names;
use crate::hardware::{Catalog, Rig};
use crate::options::Options;
use crate::options::contexts::Context;
use crate::options::workload::{RAM, RAM_BANDWIDTH, RESERVE};
use crate::placement::{Machine, Verdict};
use crate::planner::sharing::{Occupancy, Tenant};
use crate::planner::{Planner, Setup, selection};
use crate::quant::Quant;
use crate::query::Query;
use crate::shell::SHELL;
use crate::speed::traffic::{PRICE, PROMPT, REPLY};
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
    /// The whole rig, of which a command may see only a part.
    pub rig: &'p Rig,
    /// The command names files that were not read: the model's, in this quantization.
    pub other_files: Option<&'p Quant>,
    /// What the servers before it hold.
    pub beside: &'p Occupancy,
    pub owns_its_gpus: bool,
}

impl<'p> AsWritten<'p, '_> {
    pub(super) fn naming(self, other_files: Option<&'p Quant>) -> Self {
        Self { other_files, ..self }
    }

    pub(super) fn visible(&self, pasted: &Pasted) -> Visible<'p> {
        let owned = self.owns_its_gpus.then_some(self.beside.owned);
        visible_gpus::of(self.rig, pasted.server(), pasted.parsed.is_cpu_build, owned)
    }

    pub(super) fn starts_on_whole_rig(&self, pasted: &Pasted) -> bool {
        let setup =
            self.setup(pasted, &Vec::from_iter(0..self.rig.gpus.len()), &mut Caveats::default());
        setup
            .and_then(|setup| self.planner.trial(setup))
            .is_ok_and(|it| it.outcome.verdict != Verdict::No)
    }

    /// What comes of a command, and every warning about it. The sizes are given even if the shell
    /// or the engine would stop before it loads anything. `fault` is one that other servers cause.
    pub(super) fn judge(
        &self,
        pasted: &Pasted,
        fault: Option<Caveat>,
    ) -> Result<(Tenant, Caveats)> {
        let mut caveats = Caveats::default();
        let Visible { gpus, owned, warnings, .. } = self.visible(pasted);
        caveats.extend(pasted.warnings.iter().cloned().chain(warnings).chain(fault));
        let setup = self.setup(pasted, &gpus, &mut caveats)?;
        let mut tenant =
            self.beside.judge(Tenant { trial: self.planner.trial(setup)?, gpus, owned });
        let trial = &mut tenant.trial;
        caveats.absorb(&self.planner.profile(&trial.setup)?.caveats);
        caveats.extend(trial.outcome.caveats.iter().cloned());

        let mut reasons: Vec<_> =
            caveats.bearing(Bearing::Refusal).cloned().map(Reason::Stopped).collect();
        if !reasons.is_empty() {
            if trial.outcome.verdict == Verdict::No {
                reasons.append(&mut trial.outcome.reasons);
            }
            trial.outcome.overrule(reasons.remove(0));
            trial.outcome.reasons.extend(reasons);
        }
        Ok((tenant, caveats))
    }

    /// `gpus` are those that the command can see.
    pub(super) fn setup(
        &self,
        pasted: &Pasted,
        gpus: &[usize],
        caveats: &mut Caveats,
    ) -> Result<Setup> {
        let (model, parsed) = (self.planner.model, &pasted.parsed);
        let rig = if gpus.is_empty() { self.cpu()? } else { self.rig.part(gpus) };
        let mut query = Query::from_options(&self.options(pasted, caveats)?, self.catalog)?;
        query.batch = self.sequences(pasted, caveats)?;
        query.kv_type = parsed.cache_type;
        let quant = match &selection::rows(model, &query, pasted.engine)?[..] {
            [(_, quants)] if quants.len() == 1 => quants[0].clone(),
            _ => return Err(usage!("a command runs one quantization")),
        };
        let machine = Machine::new(rig.clone(), query.reserve, query.ram, query.ram_bandwidth);
        let machine = Arc::new(self.beside.leaves(machine, gpus));
        let scaled = parsed.scaling.zip(model.dims.max_context);
        let setup = Setup {
            stated: Some(Arc::new(parsed.settings.clone())),
            as_written: true,
            names_upload: self.other_files.is_some(),
            context_factor: scaled.map_or(1.0, |(scaling, limit)| scaling.factor_over(limit)),
            ..Setup::asked(&query, pasted.engine, quant, FALLBACK_CONTEXT, &machine)?
        };
        let context = match parsed.context {
            None => self.planner.default_context(&setup)?.or(model.dims.max_context),
            stated => stated,
        };
        caveats.extend(context.is_none().then_some(Caveat::UnstatedContext(FALLBACK_CONTEXT)));
        query.contexts.push(Context::Tokens(context.unwrap_or(FALLBACK_CONTEXT)));
        let context = query.contexts_for(model, &[], caveats)?[0];
        match self.other_files {
            Some(_) => {}
            None if self.given.has(&MODEL) => {
                caveats.extend(selection::missing_file(model, &setup.quant))
            }
            None => caveats.extend(files::fault(pasted, model, &setup.quant)),
        }
        crate::advice::unused_options::warn(model, &Query { rigs: vec![rig], ..query }, caveats);
        Ok(setup.at(context))
    }

    fn cpu(&self) -> Result<Rig> {
        if self.rig.is_cpu() {
            return Ok(self.rig.clone());
        }
        Ok(Rig { ram: self.rig.ram, ..self.catalog.rig("cpu")? })
    }

    /// The command's number, or else that of `--batch`.
    fn sequences(&self, pasted: &Pasted, caveats: &mut Caveats) -> Result<Option<u64>> {
        let asked = self.given.get(&BATCH)?;
        let Some(own) = pasted.parsed.sequences else { return Ok(asked) };
        match (asked, pasted.parsed.slots.unwrap_or(own)) {
            (Some(batch), most) if batch > most => {
                caveats.add(Caveat::FewerSequences {
                    batch,
                    most,
                    why: "the command allows no more".into(),
                });
            }
            (Some(batch), most) if batch != own => {
                caveats.no_effect(BATCH.name(), format!("the command sets it to {most}"));
            }
            _ => {}
        }
        Ok(Some(own))
    }

    /// Those that every engine shares. `--gpu` is left out, so that `auto` is not probed again for
    /// each command.
    fn options(&self, pasted: &Pasted, caveats: &mut Caveats) -> Result<Options> {
        let (engine, given) = (pasted.engine, self.given);
        let mut options =
            given.only(&[&ENGINE_VERSION, &RESERVE, &RAM, &RAM_BANDWIDTH, &PROMPT, &REPLY, &PRICE]);
        options.set(ENGINE.name(), engine.id());
        options.set(SHELL.name(), pasted.shell);
        options.set(QUANT.name(), self.quant(pasted, caveats)?);
        if let Some(draft) = given.text(DRAFT.name()).or(pasted.parsed.draft.as_deref()) {
            options.set(DRAFT.name(), draft);
        }
        if let Some(tagged) = pasted.invocation.command.release(engine)
            && !pasted.parsed.arguments.is_current
            && !given.has(&ENGINE_VERSION)
            && (engine.capabilities().check_version)(&tagged).is_err()
        {
            let modelled = engine.with_its_version(pasted.parsed.arguments.current_release());
            caveats.add(Caveat::OtherRelease { asked: engine.with_its_version(&tagged), modelled });
        }
        Ok(options)
    }

    fn quant(&self, pasted: &Pasted, caveats: &mut Caveats) -> Result<String> {
        let (model, parsed) = (self.planner.model, &pasted.parsed);
        if let Some(quant) = self.other_files.map(Quant::to_string).or(self.given.get(&QUANT)?) {
            return Ok(quant);
        }
        let is_own_model = !self.given.has(&MODEL);
        match (&parsed.quant, &model.gguf_files[..]) {
            (_, [_, ..]) if is_own_model && parsed.files == Files::Checkpoint => Err(usage!(
                "{} is a GGUF model, and those are not modelled under {}",
                model.origin.id,
                pasted.engine
            )
            .with_hint("run it with llama-server, or name a checkpoint in safetensors")),
            // A file that was read says what it is better than its name does.
            (_, [only]) if is_own_model => Ok(only.quant.clone()),
            (None, _) => self.unstated_quant(pasted, caveats),
            _ if parsed.keeps_packing && model.packing.is_some() => Ok(Quant::NATIVE.to_string()),
            (Some(quant), _)
                if is_own_model || pasted.engine.backend().quant_named(model, quant).is_some() =>
            {
                Ok(quant.clone())
            }
            (Some(quant), _) => Err(Error::usage(format_args!(
                "the command runs {quant}, which cannot be sized from --model"
            ))
            .with_hint("give --model a repository that has it, or name another with --quant")),
        }
    }

    fn unstated_quant(&self, pasted: &Pasted, caveats: &mut Caveats) -> Result<String> {
        let (model, backend) = (self.planner.model, pasted.engine.backend());
        // The name of the model that was replaced may hold it, as `m-Q8_0.gguf` and `m:8b-q8_0` do.
        let in_the_name = pasted.parsed.model.as_ref().and_then(|it| names::gguf_quant(&it.name));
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
