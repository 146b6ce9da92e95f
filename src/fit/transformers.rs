//! transformers on a rig: layers over cards and RAM, as a `device_map` spreads them.

use super::runner::{BUS_BANDWIDTH, Knobs, Outcome, Runner};
use super::site::{self, Room, Site};
use super::{Verdict, search, spread};
use crate::caveat::Caveats;
use crate::engine::transformers::{Plan, VERSION};
use crate::engine::{CacheType, Footprint};
use crate::error::Result;
use crate::units::{Bytes, Tokens};

/// Python launches each kernel. From one figure: Qwen's own 45 tokens a second for Qwen3-8B on an H20.
const SECONDS_PER_LAYER: f64 = 480e-6;

impl Runner for Plan<'_> {
    fn version(&self) -> String {
        VERSION.to_owned()
    }

    fn cache_type(&self) -> CacheType {
        Plan::cache_type(self)
    }

    fn caveats(&self) -> &Caveats {
        &self.caveats
    }

    fn footprint(&self, context: Tokens) -> Footprint {
        Plan::footprint(self, context)
    }

    fn holds(&self, context: Tokens, rooms: &[Room]) -> Verdict {
        spread::verdict(&self.stack(context, 0), rooms)
    }

    fn place(&self, context: Tokens, site: &Site) -> Result<Outcome> {
        let whole = outcome(self, context, site, 0);
        let layers = self.model.layers.len();
        if whole.verdict.is_held() || layers == 0 {
            return Ok(whole);
        }
        let fits = |kept: u64| {
            spread::verdict(&self.stack(context, layers - kept as usize), &site.rooms)
                == Verdict::Fits
        };
        let Some(kept) = search::largest(0..=layers as u64 - 1, fits) else {
            return Ok(Outcome {
                reason: format!("{}; the cache and activations cannot be offloaded", whole.reason),
                ..whole
            });
        };
        let offloaded = outcome(self, context, site, layers - kept as usize);
        let host = offloaded.placement.host.total();
        Ok(match site.cannot_offload(host) {
            Some(why) => Outcome { reason: format!("{}; {why}", whole.reason), ..whole },
            None => {
                let reason = format!("{kept} of {layers} layers on the GPU, and {host} in RAM");
                Outcome { verdict: Verdict::Offload, reason, ..offloaded }
            }
        })
    }
}

fn outcome(plan: &Plan, context: Tokens, site: &Site, in_ram: usize) -> Outcome {
    let stack = plan.stack(context, in_ram);
    let placement = stack.place(&spread::best(&stack, &site.rooms));
    let layers = plan.model.layers.len();
    let visitor = |card: usize| if card == 0 { plan.largest_layer() } else { Bytes::ZERO };
    let limits: Vec<_> = placement
        .cards
        .iter()
        .enumerate()
        .map(|(card, usage)| usage.weights + visitor(card))
        .collect();
    let reading = site.seconds_for_a_token(&placement, site.ram_bandwidth.min(BUS_BANDWIDTH));
    Outcome {
        verdict: site::judge(&site.rooms, &placement.cards),
        reason: site::margin_in_words(&site.rooms, &placement.cards),
        seconds_per_token: reading.map(|seconds| seconds + SECONDS_PER_LAYER * layers as f64),
        command: plan.command(&limits, placement.host.total()),
        knobs: Knobs { gpu_layers: Some(layers - in_ram), ..Knobs::default() },
        placement,
    }
}
