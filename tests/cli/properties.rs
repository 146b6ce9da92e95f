//! What must hold for every model, engine and size, through the library's API.

use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use vram_fit::{Catalog, Engine, Estimate, Loader, Model, Query};

use crate::support::repo::Repo;

/// Dense, sliding, mixture, latent and recurrent.
pub static MODELS: LazyLock<[Model; 5]> = LazyLock::new(|| {
    let ids = [
        crate::LLAMA_8B,
        "google/gemma-3-27b-it",
        "mistralai/Mixtral-8x7B-v0.1",
        "deepseek-ai/DeepSeek-V2-Lite",
        "Qwen/Qwen3.5-27B",
    ];
    ids.map(|id| loaded(Repo::of(id, 1)))
});
static CATALOG: LazyLock<Catalog> = LazyLock::new(Catalog::built_in);

pub fn loaded(repo: Repo) -> Model {
    let folder = tempfile::tempdir().unwrap();
    repo.write_to(folder.path());
    Loader::new().load(folder.path().to_str().unwrap()).unwrap()
}

/// From the fewest bits to the most.
const LADDERS: [(Engine, [&str; 4]); 3] = [
    (Engine::LlamaCpp, ["IQ2_XXS", "Q4_K_M", "Q8_0", "F16"]),
    (Engine::Vllm, ["awq", "fp8", "bf16", "fp32"]),
    (Engine::Transformers, ["nf4", "int8", "bf16", "fp32"]),
];
/// From this size on vLLM takes larger batches by default, which cost it a few GiB at once.
const VLLM_STEPS_GB: [u64; 2] = [71, 161];

#[derive(Clone, Copy, Debug)]
struct Case {
    model: usize,
    ladder: (Engine, [&'static str; 4]),
    rung: usize,
    context: u64,
    batch: u64,
    cards: u64,
    card_gb: u64,
}

impl Case {
    fn estimate(self) -> Estimate {
        let rig = CATALOG.rig(&format!("{}x{}GB", self.cards, self.card_gb)).unwrap();
        let query = Query::new()
            .engine(self.ladder.0)
            .quant(self.ladder.1[self.rung])
            .context(self.context)
            .batch(self.batch)
            .rig(rig);
        vram_fit::estimate(&MODELS[self.model], &query).unwrap().estimates.remove(0)
    }
}

fn cases() -> impl Strategy<Value = Case> {
    (0..5usize, select(&LADDERS[..]), 0..3usize, 1..40_000u64, 1..4u64, 1..5u64, 2..90u64).prop_map(
        |(model, ladder, rung, context, batch, cards, card_gb)| Case {
            model,
            ladder,
            rung,
            context,
            batch,
            cards,
            card_gb,
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn more_context_batch_or_bits_never_needs_less(case in cases(), more in 1..3000u64) {
        let total = case.estimate().total_bytes;
        for larger in [Case { context: case.context + more, ..case }, Case { batch: case.batch + 1, ..case }, Case { rung: case.rung + 1, ..case }] {
            prop_assert!(larger.estimate().total_bytes >= total, "{larger:?}");
        }
    }

    #[test]
    fn a_larger_card_or_one_more_never_gets_a_worse_verdict(case in cases(), more in 1..20u64) {
        let steps = VLLM_STEPS_GB.iter().any(|step| case.card_gb < *step && *step <= case.card_gb + more && more < 5);
        prop_assume!(!(steps && case.ladder.0 == Engine::Vllm));
        let verdict = case.estimate().fits[0].verdict;
        for larger in [Case { card_gb: case.card_gb + more, ..case }, Case { cards: case.cards + 1, ..case }] {
            prop_assert!(larger.estimate().fits[0].verdict <= verdict, "{larger:?}");
        }
    }

    #[test]
    fn whatever_runs_is_within_its_cards(case in cases()) {
        let fit = &case.estimate().fits[0];
        prop_assert_eq!(fit.verdict.is_held(), fit.cards_needed.is_some_and(|needed| needed <= fit.count));
        for device in fit.devices.iter().filter(|_| fit.command.is_some()) {
            prop_assert!(device.total_bytes <= device.capacity_bytes);
        }
    }
}
