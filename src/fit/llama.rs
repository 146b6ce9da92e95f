//! llama.cpp on a rig: which layers and experts go where.

use super::runner::{Knobs, Outcome, Runner, SECONDS_PER_LAYER};
use super::site::{self, Room, Site};
use super::{Verdict, search, spread};
use crate::caveat::Caveats;
use crate::engine::llama::{BUILD, Offload, Plan};
use crate::engine::{CacheType, Footprint};
use crate::error::{Error, Result};
use crate::units::Tokens;

impl Runner for Plan<'_> {
    fn version(&self) -> String {
        BUILD.to_owned()
    }

    fn cache_type(&self) -> CacheType {
        self.cache_type
    }

    fn caveats(&self) -> &Caveats {
        &self.caveats
    }

    fn footprint(&self, context: Tokens) -> Footprint {
        Plan::footprint(self, context)
    }

    fn holds(&self, context: Tokens, rooms: &[Room]) -> Verdict {
        spread::verdict(&self.stack(context, self.nothing_offloaded(), rooms.len()), rooms)
    }

    fn place(&self, context: Tokens, site: &Site) -> Result<Outcome> {
        if let Some(shares) =
            self.options.tensor_split.as_ref().filter(|shares| shares.len() != site.rooms.len())
        {
            let (shares, rig) = (shares.len(), site.rig.name());
            return Err(Error::usage(format_args!(
                "--tensor-split has {shares} shares, and needs one for each card of {rig}"
            )));
        }
        if let Some(fixed) = fixed_offload(self) {
            return Ok(outcome(self, context, site, fixed));
        }
        let whole = outcome(self, context, site, self.nothing_offloaded());
        if whole.verdict.is_held() {
            return Ok(whole);
        }
        // The way that reads the least from RAM is the fastest.
        let ways = offloads(self, context, &site.rooms)
            .map(|offload| outcome(self, context, site, offload));
        Ok(match ways.min_by_key(|way| (way.verdict, way.placement.host.read_per_token)) {
            Some(way) if way.verdict == Verdict::Offload => way,
            Some(way) => Outcome { reason: format!("{}; {}", whole.reason, way.reason), ..whole },
            None => Outcome {
                reason: format!("{}; even its buffers alone do not fit", whole.reason),
                ..whole
            },
        })
    }

    fn fits(&self, context: Tokens, site: &Site) -> bool {
        match fixed_offload(self) {
            Some(_) => {
                self.place(context, site).is_ok_and(|outcome| outcome.verdict == Verdict::Fits)
            }
            None => self.holds(context, &site.rooms) == Verdict::Fits,
        }
    }
}

/// What the user's flags fix. Past the layer count, both mean all.
fn fixed_offload(plan: &Plan) -> Option<Offload> {
    let (options, slots) = (plan.options, plan.slot_count());
    let expert_layers = if plan.model.dims.experts > 0 { slots - 1 } else { 0 };
    (options.gpu_layers.is_some() || options.cpu_moe.is_some() || options.tensor_split.is_some())
        .then(|| Offload {
            gpu_layers: options.gpu_layers.unwrap_or(slots).min(slots),
            cpu_moe: options.cpu_moe.unwrap_or(0).min(expert_layers),
        })
}

/// The least offloading that leaves the headroom: by whole layers, and by experts first.
fn offloads(plan: &Plan, context: Tokens, rooms: &[Room]) -> impl Iterator<Item = Offload> {
    let (slots, layers) = (plan.slot_count(), plan.slot_count() - 1);
    let fits = |offload| {
        spread::verdict(&plan.stack(context, offload, rooms.len()), rooms) == Verdict::Fits
    };
    let most = |offload: &dyn Fn(usize) -> Offload| {
        search::largest(0..=layers as u64, |kept| fits(offload(kept as usize)))
            .map(|kept| offload(kept as usize))
    };
    let by_layers = most(&|gpu_layers| Offload { gpu_layers, cpu_moe: 0 });
    let by_experts = || {
        most(&|kept| Offload { gpu_layers: slots, cpu_moe: layers - kept })
            .or_else(|| most(&|gpu_layers| Offload { gpu_layers, cpu_moe: layers }))
    };
    by_layers.into_iter().chain((plan.model.dims.experts > 0).then(by_experts).flatten())
}

fn outcome(plan: &Plan, context: Tokens, site: &Site, offload: Offload) -> Outcome {
    let stack = plan.stack(context, offload, site.rooms.len());
    let counts = match &plan.options.tensor_split {
        Some(shares) => spread::by_shares(stack.slots.len(), shares.iter().copied()),
        None => spread::best(&stack, &site.rooms),
    };
    let placement = stack.place(&counts);
    let (slots, host) = (plan.slot_count(), placement.host.total());
    let (verdict, reason) = match site::judge(&site.rooms, &placement.cards) {
        verdict if verdict == Verdict::No || offload == plan.nothing_offloaded() => {
            (verdict, site::margin_in_words(&site.rooms, &placement.cards))
        }
        _ => site.cannot_offload(host).map(|why| (Verdict::No, why)).unwrap_or_else(|| {
            let layers = (offload.gpu_layers < slots)
                .then(|| format!("{} of {slots} layers on the GPU", offload.gpu_layers));
            let experts = (offload.cpu_moe > 0).then(|| {
                format!("the experts of {} of {} layers off the GPU", offload.cpu_moe, slots - 1)
            });
            (
                Verdict::Offload,
                format!(
                    "{}, and {host} in RAM",
                    layers.into_iter().chain(experts).collect::<Vec<_>>().join(", ")
                ),
            )
        }),
    };
    let reading = site.seconds_for_a_token(&placement, site.ram_bandwidth);
    Outcome {
        verdict,
        reason,
        seconds_per_token: reading.map(|seconds| seconds + SECONDS_PER_LAYER * (slots - 1) as f64),
        command: Some(plan.command(context, offload, &counts)),
        knobs: Knobs {
            gpu_layers: Some(offload.gpu_layers),
            cpu_moe_layers: Some(offload.cpu_moe),
            ..Knobs::default()
        },
        placement,
    }
}
