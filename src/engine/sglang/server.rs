//! SGLang set up for one quantization of a model, and what it refuses whatever the rig.

use super::settings::SglangSettings;
use crate::caveat::Caveat;
use crate::engine::serving::gpus::Requirement;
use crate::engine::serving::{Loading, Rules, Served};
use crate::engine::{Engine, Workload};
use crate::error::{Result, usage};
use crate::model::{Kind, Model, Place};
use crate::quant::{Quant, WeightFormat};

/// With a draft, SGLang runs this many requests at most, unless it is told another number.
const RUNNING_WITH_DRAFT: u64 = 48;
/// Without one, it picks a limit by the size of its pool, up to this.
const MOST_RUNNING: u64 = 4096;
/// These have an image encoder, and are served as text unless `--enable-multimodal` is given.
const TEXT_BY_DEFAULT: [&str; 3] = ["gemma3", "llama4", "step3_vl"];
/// The beginnings of the types of mixtures of experts whose SGLang code has no DP attention.
const NO_DP_ATTENTION: [&str; 6] = ["mixtral", "gemma", "granite", "jamba", "olmoe", "dbrx"];

pub(super) struct SglangServer<'a> {
    pub setup: Served<'a>,
    pub settings: SglangSettings,
    pub requirements: Vec<Requirement>,
    pub is_multimodal: bool,
    /// `--max-running-requests`, as stated or as the batch needs it.
    pub running_requests: Option<u64>,
    /// The same without its draft, to tell what the draft adds.
    pub without_draft: Option<Box<Self>>,
    /// `--quantization fp8` first allocates all but the routed experts at 16 bits, as in this.
    pub before_quantizing: Option<Served<'a>>,
}

impl<'a> SglangServer<'a> {
    pub(super) fn new(workload: &Workload<'a>) -> Result<Self> {
        let (model, settings) = (workload.model, SglangSettings::read(workload)?);
        let rules = Rules {
            engine: Engine::Sglang,
            starts_with_short_pool: true,
            node_flags: ("--node-rank RANK --dist-init-addr ADDRESS:PORT", ""),
            replicas_share_experts: false,
            deals_experts_evenly: true,
            spares_last_stage: false,
            fp8_expert_block: 128,
            // gpt-oss loads 8 to 13% above its checkpoint in SGLang's logs.
            mxfp4_padding: 1.12,
            loads_towers: true,
            follows_declared_cache: true,
        };
        let setup = Served::new(workload, &settings.serving, rules)?;
        // Replicas are servers of their own, while DP attention shares one limit.
        let parallelism = setup.parallelism;
        let servers = if parallelism.dp_attention { 1 } else { parallelism.data as u64 };
        let per_server = workload.batch.div_ceil(servers);
        let running_requests = match settings.running_requests {
            Some(most) if most < per_server && workload.stated.is_none() => {
                return Err(usage!(
                    "--batch {} is more than --max-running-requests {most} lets SGLang run",
                    workload.batch
                ));
            }
            None if setup.draft.is_some()
                && per_server > RUNNING_WITH_DRAFT
                && !workload.as_written =>
            {
                Some(per_server)
            }
            stated => stated,
        };
        let is_text = model.config.model_type().is_some_and(|it| TEXT_BY_DEFAULT.contains(&it));
        let mut server = Self {
            requirements: [vec![("its kernels", 7.5)], setup.requirements()].concat(),
            is_multimodal: model.loaded().any(|it| it.place == Place::Tower)
                && settings.multimodal.unwrap_or(!is_text),
            running_requests,
            without_draft: None,
            before_quantizing: None,
            setup,
            settings,
        };
        if server.setup.draft.is_some() {
            server.without_draft = Some(Box::new(Self::new(&workload.without_draft())?));
            server.setup.parallelism.pipeline.get_or_insert(1);
        }
        if server.setup.checkpoint.loading == Loading::Quantizing && model.dims.experts == 0 {
            let unquantized =
                Workload { quant: Quant::Format(WeightFormat::Bf16), ..workload.clone() };
            server.before_quantizing =
                Some(Served::new(&unquantized, &server.settings.serving, rules)?);
        }
        let by_default =
            if server.setup.draft.is_some() { RUNNING_WITH_DRAFT } else { MOST_RUNNING };
        let most = running_requests.unwrap_or(by_default);
        if per_server > most {
            let (batch, flag) = (workload.batch, "--max-running-requests");
            server.setup.caveats.add(Caveat::BatchCut { batch, most: most * servers, flag });
        }
        server.find_refusals();
        server.flag_assumptions();
        Ok(server)
    }

    fn find_refusals(&mut self) {
        let (model, parallelism) = (self.setup.model, self.setup.parallelism);
        if is_text_to_text(model) {
            self.setup
                .refuse("it has no text-to-text encoder-decoders (try --engine transformers)");
        }
        if parallelism.dp_attention && !has_dp_attention(model) {
            self.setup.refuse("its code for this model has no DP attention (--dp-attention)");
        }
        if self.setup.draft.is_some() && parallelism.pipeline != Some(1) {
            self.setup.refuse("it takes no draft under pipeline parallelism");
        }
    }

    fn flag_assumptions(&mut self) {
        let setup = &mut self.setup;
        if setup.layer_kinds.iter().flat_map(|layer| &layer.summaries).any(|it| it.ratio > 1) {
            setup.caveats.cache_assumed("SGLang's pools for compressed caches are not modelled");
        }
        if setup.parallelism.expert && setup.model.dims.experts == 0 {
            setup.no_effect("expert-parallel", "this model has no experts");
            setup.parallelism.expert = false;
        }
    }
}

pub(super) fn is_text_to_text(model: &Model) -> bool {
    model.kind == Kind::EncoderDecoder && model.dims.encoder_positions.is_none()
}

fn has_dp_attention(model: &Model) -> bool {
    let model_type = model.config.model_type().unwrap_or_default();
    let lacks_it = NO_DP_ATTENTION.iter().any(|start| model_type.starts_with(start));
    model_type.starts_with("qwen3") || (model.dims.experts > 0 && !lacks_it)
}
