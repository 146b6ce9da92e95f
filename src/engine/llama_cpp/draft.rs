//! Speculative decoding (`common/speculative.cpp`): what a draft adds to the model's memory.

use super::cache::LayerCache;
use super::model::{LlamaDraft, LlamaModel};
use super::model_files;
use super::settings::{CacheTypes, DEFAULT_LOGICAL_BATCH, LlamaSettings, ProjectorPlace};
use super::weights::ModelFile;
use crate::caveat::{Caveat, Caveats};
use crate::engine::upload::first_upload;
use crate::error::{Error, Result, usage};
use crate::model::{DraftKind, Kind, Layer, Model};
use crate::options::workload::DEFAULT_DRAFT_TOKENS;
use crate::placement::{LayerSequence, Reads, Usage};
use crate::quant::{Quant, Recipe};
use crate::speed::Drafting;
use crate::units::{Bytes, Tokens};

/// `SPEC_VOCAB_MAX_SIZE_DIFFERENCE`.
const MAX_VOCABULARY_DIFFERENCE: u64 = 128;

impl LlamaModel<'_> {
    fn drafted_tokens(&self) -> u64 {
        self.settings.drafted_tokens.unwrap_or(DEFAULT_DRAFT_TOKENS)
    }
}

impl<'a> LlamaDraft<'a> {
    /// The value of `--spec-type`.
    pub(super) fn spec_type(&self) -> &'static str {
        match self.method {
            DraftKind::Model => "draft-simple",
            DraftKind::Eagle | DraftKind::Eagle3 => "draft-eagle3",
            DraftKind::DFlash => "draft-dflash",
            DraftKind::Mtp => "draft-mtp",
        }
    }

    /// The draft that was asked for, if any.
    pub(super) fn of(target: &LlamaModel<'a>, caveats: &mut Caveats) -> Result<Option<Self>> {
        let model = target.model;
        let draft = match model.draft.as_deref() {
            Some(draft) => Self::of_model(target, draft, caveats)?,
            None if !target.settings.drafts_with_mtp => return Ok(None),
            None if target.has_mtp_layer() => Self { method: DraftKind::Mtp, llama: None },
            None => {
                let why = "--draft mtp: the GGUF file has no multi-token-prediction layer";
                return Err(Error::usage(why).with_hint("name a draft model or a draft file"));
            }
        };
        if model.kind != Kind::TextGenerator {
            return Err(usage!("--draft needs a model that generates text"));
        }
        if draft.method != DraftKind::Model {
            caveats.compute_assumed(format!(
                "the compute buffer of {} is taken to be that of a whole model of its width",
                draft.spec_type()
            ));
        }
        Ok(Some(draft))
    }

    fn of_model(target: &LlamaModel, draft: &'a Model, caveats: &mut Caveats) -> Result<Self> {
        let quant = match (draft.gguf_files.first(), &target.quant) {
            (Some(file), _) => Quant::File(0, file.quant.clone()),
            (None, Quant::File(_, name)) => Quant::Recipe(name.parse().unwrap_or(Recipe::Q4_K_M)),
            (None, quant) => quant.clone(),
        };
        // A draft shares the context and batch sizes. `-ctk` and `-ctv` do not apply to it.
        let shared = &target.settings;
        let settings = LlamaSettings {
            build: shared.build,
            ubatch: shared.ubatch,
            flash_attn: shared.flash_attn,
            swa_full: shared.swa_full,
            kv_unified: shared.kv_unified,
            server_slots: shared.server_slots,
            kv_cache_in_ram: shared.kv_cache_in_ram,
            projector: ProjectorPlace::NotLoaded,
            ..LlamaSettings::default()
        };
        let upload =
            first_upload(draft, model_files::upload_format(&quant)).filter(|_| !shared.as_written);
        let file = ModelFile { quant, upload, listed: None, stem: "DRAFT".into() };
        let llama = LlamaModel::without_draft(draft, file, target.batch, settings)
            .map_err(|error| error.within("--draft"))?;
        let method = DraftKind::of(draft);
        if method == DraftKind::Model {
            caveats.absorb(&llama.caveats);
            let (ours, theirs) = (target.model.dims.vocab, draft.dims.vocab);
            if ours.abs_diff(theirs) > MAX_VOCABULARY_DIFFERENCE {
                caveats.add(Caveat::DraftVocabulary { draft: theirs, model: ours });
            }
        } else if !matches!(method, DraftKind::Eagle | DraftKind::Eagle3)
            && !draft.layers.is_empty()
            && draft.prediction_layers == 0
        {
            caveats.cache_assumed("the draft's KV cache is sized as a plain model's");
        }
        Ok(Self { method, llama: Some(Box::new(llama)) })
    }

    /// The copies of each recurrent state that the model keeps, to roll rejected tokens back.
    pub(super) fn state_copies(&self, target: &LlamaModel) -> u64 {
        let rolls_back =
            target.model.gguf_architecture.as_ref().is_some_and(|it| it.rolls_back_state());
        if rolls_back && self.method != DraftKind::Model { target.drafted_tokens() } else { 0 }
    }

    pub(super) fn drafting(&self, target: &LlamaModel) -> Drafting {
        let (own, head) = (
            self.llama.as_ref().filter(|it| !it.model.layers.is_empty()),
            target.weights.head_reads(),
        );
        let (reads, layers) = match own {
            Some(own) if own.weights.head_reads().total() > Bytes::ZERO => {
                (own.weights.reads(), own.model.layers.len())
            }
            Some(own) => (own.weights.reads() + head, own.model.layers.len()),
            // An MTP layer is much like the model's last.
            None => (target.weights.layers.last().map_or(head, |it| it.reads() + head), 1),
        };
        let cache_per_token = match own {
            Some(own) => Drafting::cache_of(own.model.attentions()),
            None => Drafting::cache_of(target.model.attentions().last().into_iter()),
        };
        Drafting {
            cache_per_token,
            kind: self.method,
            tokens: target.drafted_tokens(),
            reads: reads.total(),
            layers,
        }
    }

    /// The draft's layers and buffers, all on the GPUs. It costs no runtime overhead of its own.
    pub(super) fn layers(
        &self,
        target: &LlamaModel,
        context: Tokens,
        gpus: usize,
    ) -> LayerSequence {
        let sequence = match &self.llama {
            Some(llama) if self.method != DraftKind::Mtp || llama.model.prediction_layers == 0 => {
                llama.layer_sequence(context, llama.fully_on_gpus(), gpus)
            }
            _ => self.mtp_layer(target, context),
        };
        // Its reads are timed apart from the model's.
        let memory =
            |usage: Usage| Usage { overhead: Bytes::ZERO, reads: Reads::default(), ..usage };
        let layers = sequence.layers.iter().copied().map(memory).collect();
        let buffers =
            |is_first: bool, output| memory(sequence.fixed_buffers(usize::from(!is_first), output));
        LayerSequence::new(layers, memory(sequence.host), buffers)
    }

    /// The MTP layer runs in a second context, on the GPU that has the output head.
    fn mtp_layer(&self, target: &LlamaModel, context: Tokens) -> LayerSequence {
        let (model, cells) = (target.model, target.cells(context));
        let weights = match &self.llama {
            Some(file) => file.weights.skipped + file.weights.output.bytes(),
            None => target.weights.skipped,
        };
        let layer = Layer { attention: model.attentions().last().copied(), ..Layer::default() };
        let cache = LayerCache::of(model, &layer, CacheTypes::default(), target.settings.build);
        let hidden_states = Bytes::product(&[DEFAULT_LOGICAL_BATCH, model.dims.hidden, 4]);
        let usage = Usage {
            weights,
            cache: cache.bytes(&cells),
            compute: target.compute_on_one_gpu(&cells) + hidden_states,
            ..Usage::default()
        };
        LayerSequence::new(Vec::new(), Usage::default(), |_, has_output| {
            if has_output { usage } else { Usage::default() }
        })
    }
}
