//! The size of a step: vLLM's defaults, and what it refuses (`engine/arg_utils.py`, `config/scheduler.py`).

use super::launch::Scheduler;
use super::server::VllmServer;
use crate::engine::serving::Layout;
use crate::model::Kind;
use crate::units::Tokens;

/// An input that one step must hold whole.
#[derive(Clone, Copy)]
struct Floor {
    tokens: u64,
    what: &'static str,
    /// Whether vLLM raises its default to it.
    lifts_default: bool,
}

impl VllmServer<'_> {
    /// What is stated, and else the defaults. Unless the command is a pasted one, these are raised
    /// until the batch runs and vLLM accepts them.
    pub(super) fn scheduler(&self, usual: Scheduler, context: Tokens, layout: Layout) -> Scheduler {
        let (settings, floor) = (&self.settings, self.floor(context));
        let needed = (self.setup.batch_per_replica(layout), floor.map_or(0, |floor| floor.tokens));
        let (batch, least_tokens) = if self.setup.as_written { (1, 0) } else { needed };
        let sequences = settings.max_num_seqs.unwrap_or(usual.sequences.max(batch));
        let tokens = settings.max_num_batched_tokens.unwrap_or_else(|| {
            let lift = floor.filter(|floor| floor.lifts_default).map_or(0, |floor| floor.tokens);
            let lifted = Scheduler { tokens: usual.tokens.max(lift), ..usual };
            let for_sequences = if self.setup.as_written { 0 } else { sequences };
            lifted.default_tokens(sequences, context).max(least_tokens).max(for_sequences)
        });
        Scheduler { tokens, sequences: settings.max_num_seqs.unwrap_or(sequences.min(tokens)) }
    }

    /// Why vLLM refuses steps of this size.
    pub(super) fn why_too_small(&self, scheduler: Scheduler, context: Tokens) -> Option<String> {
        let Scheduler { tokens, sequences } = scheduler;
        match self.floor(context) {
            Some(floor) if tokens < floor.tokens => Some(format!(
                "--max-num-batched-tokens is {tokens}, under the {} tokens of {}",
                floor.tokens, floor.what
            )),
            _ if tokens < sequences => Some(format!(
                "--max-num-batched-tokens is {tokens}, under --max-num-seqs {sequences}"
            )),
            _ => None,
        }
    }

    fn floor(&self, context: Tokens) -> Option<Floor> {
        let model = self.setup.model;
        let mut floors = [None; 3];
        if model.kind != Kind::TextGenerator || !self.settings.chunks_prefill {
            let what = "a prompt, which cannot be read in chunks";
            floors[0] = Some(Floor { tokens: context.get(), what, lifts_default: true });
        }
        if let (Kind::EncoderDecoder, Some(positions)) = (model.kind, model.dims.encoder_positions)
        {
            floors[1] =
                Some(Floor { tokens: positions.get(), what: "one clip", lifts_default: false });
        }
        if let Some(vision) = self.vision
            && vision.reads_items_whole
        {
            let what = "its largest image or video, which cannot be read in chunks";
            floors[2] = Some(Floor { tokens: vision.item_tokens, what, lifts_default: true });
        }
        floors.into_iter().flatten().max_by_key(|floor| floor.tokens)
    }
}
