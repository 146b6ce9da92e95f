//! vLLM and SGLang as their own code answered on a pretend GPU.

use serde_json::Value;

use crate::score::Label::Fitted;
use crate::score::{Score, assert_published};
use crate::support::fixture;
use crate::user::{User, list, number, text, warning_codes};

/// What a reason says when the engine would start on a larger GPU.
const SHORTAGES: [&str; 3] = ["leave no memory", "leave no KV pool", "one sequence needs"];

/// A command that was put to an engine, with the engine's answer and ours.
struct Case {
    name: String,
    row: Value,
    estimate: Value,
}

impl Case {
    fn fit(&self) -> &Value {
        &self.estimate["fits"][0]
    }

    fn on_the_fullest_gpu(&self, key: &str) -> f64 {
        list(&self.fit()["devices"]).iter().map(|it| number(&it[key])).fold(0.0, f64::max)
    }

    fn is_assumed(&self, part: &str) -> bool {
        self.estimate["basis"][part] == "assumed"
    }
}

/// The fixture's first row, and the cases that the engine started. Fails unless we refuse exactly
/// what the engine refused, but for reasons with the words that are `beyond_the_probe`.
fn started(
    user: &User,
    fixture: &str,
    engine: &str,
    program: &str,
    beyond_the_probe: &[&str],
) -> (Value, Vec<Case>) {
    let mut rows = fixture::rows(fixture);
    let (head, mut started, mut refusals, mut wrong) = (rows.remove(0), Vec::new(), 0, Vec::new());
    for row in rows.into_iter().filter(|row| row["unasked"].is_null()) {
        let (model, gpu, flags) =
            (user.offline_model(&row), text(&row["gpu"]), text(&row["flags"]));
        let name = format!("explain --json -g {gpu} --model {model} {program} M {flags}");
        let run = user.run(&name);
        let report: Value = serde_json::from_str(&run.out).unwrap_or_default();
        let estimate = report["estimates"][0].clone();
        let is_short = |why: &str| SHORTAGES.iter().any(|it| why.contains(it));
        let why = estimate["fits"][0]["reason"].as_str().unwrap_or(&run.err);
        match (report["starts"] == true || is_short(why), &row["refused"]) {
            (true, Value::Null) => started.push(Case { name, row, estimate }),
            (false, Value::Null) if beyond_the_probe.iter().any(|it| why.contains(it)) => {}
            (false, Value::Null) => wrong.push(format!("{name}: it starts, but we say {why}")),
            (true, refusal) => wrong.push(format!("{name}: {refusal}")),
            (false, _) => refusals += 1,
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
    let assumed = started.iter().filter(|case| case.is_assumed("cache")).count();
    let counts = format!("{refusals} | {} | {assumed} |", started.len());
    assert_published(&format!("| Commands put to {engine} {} |", text(&head["release"])), &counts);
    (head, started)
}

#[test]
fn vllm_starts_what_we_say_and_gives_a_request_the_same_blocks() {
    // DeepSeek-V4 is built on any GPU, and fails only as its kernels run.
    let unseen = ["sparse latent attention"];
    let (head, cases) = started(&User::new(), "vllm-says", "vLLM", "vllm serve", &unseen);
    let (mut caches, mut weights) = (Score::default(), Score::default());
    for case in cases {
        if !case.is_assumed("cache") {
            let right = case.row["sequence_bytes"].as_f64().unwrap_or(0.0);
            caches.add(&case.name, case.on_the_fullest_gpu("cache_bytes"), right);
        }
        // A default config's tensors are transformers', and vLLM builds a packed one before it pads it.
        let model = fixture::model(text(&case.row["model"])).filter(|_| case.row["preset"] != true);
        let is_whole = model.is_some_and(|it| {
            text(&it["id"]).contains('/')
                && it["checkpoint_bytes"].as_u64() >= Some(2 * number(&it["parameters"]) as u64)
        });
        if is_whole && !text(&case.row["flags"]).contains("speculative") {
            weights.add(
                &case.name,
                case.on_the_fullest_gpu("weights_bytes"),
                number(&case.row["weights"]),
            );
        }
    }
    let release = format!("vLLM {}", text(&head["release"]));
    caches.publish(Fitted(&release, "The pool that a request takes"), 0.01, 1.0);
    weights.publish(Fitted(&release, "16-bit weights on the fullest GPU"), 0.02, 0.95);
}

#[test]
fn sglang_starts_what_we_say_and_has_the_same_fraction_and_pool() {
    // Its probe chooses no kernels for attention, exchanges no tokens between replicas, and loads no draft.
    let (user, unseen) = (User::new(), ["compute capability", "no DP attention", "no multi-token"]);
    let (head, cases) = started(&user, "sglang-says", "SGLang", "sglang serve", &unseen);
    let (mut fractions, mut pools) = (Score::default(), Score::default());
    for case in cases {
        fractions.add(
            &case.name,
            number(&case.fit()["mem_fraction_static"]),
            number(&case.row["fraction"]),
        );
        let tokens = case.row["tokens"].as_u64().unwrap_or(0);
        let is_limited = text(&case.row["flags"]).contains("--max-total-tokens");
        if case.is_assumed("cache")
            || is_limited
            || case.on_the_fullest_gpu("cache_bytes") == 0.0
            || tokens > 1 << 24
        {
            continue;
        }
        // One sequence of all the tokens that SGLang found room for must need the pool that it had.
        let name = format!("{} --context-length {tokens}", case.name);
        let report: Value = serde_json::from_str(&user.run(&name).out).unwrap();
        let whole = Case { estimate: report["estimates"][0].clone(), name, ..case };
        pools.add(
            &whole.name,
            whole.on_the_fullest_gpu("cache_bytes"),
            number(&head["pool_bytes"]),
        );
    }
    let release = format!("SGLang {}", text(&head["release"]));
    fractions.publish(Fitted(&release, "The default `--mem-fraction-static`"), 0.01, 0.97);
    pools.publish(Fitted(&release, "The pool for a number of tokens"), 0.02, 0.97);
}

#[test]
fn a_release_from_before_a_presets_architecture_draws_a_warning() {
    let user = User::new();
    for (line, is_later) in [
        ("openai/gpt-oss-20b --engine vllm --engine-version 0.8", true),
        ("openai/gpt-oss-20b --engine vllm --engine-version 0.11", false),
        ("Qwen/Qwen3.5-27B --engine sglang --engine-version 0.5.5", true),
        ("Qwen/Qwen3.5-27B --engine sglang --engine-version 0.5.12", false),
    ] {
        let report = user.json(&format!("{line} --offline -g h100 -c 8k"));
        assert_eq!(warning_codes(&report).contains(&"later-architecture"), is_later, "{line}");
    }
}

#[test]
fn advice_says_that_it_gave_up_what_the_engine_refuses() {
    let user = User::new();
    for (line, refused) in [
        ("Qwen/Qwen3.5-27B -g 2xh100 --engine sglang --pp 2 --draft mtp", "--pp-size"),
        ("Qwen/Qwen3-30B-A3B -g 2xh100 --engine vllm --tp 3", "--tensor-parallel-size 3"),
        ("google/gemma-4-26B-A4B -g a100 --engine vllm --kv-type fp8", "--kv-cache-dtype"),
    ] {
        let advice = &user.json(&format!("{line} -q bf16 -c 8k"))["advice"][0];
        assert_eq!(advice["runs_as_asked"], false, "{line}");
        assert!(!text(&advice["choice"]["fit"]["command"]).contains(refused), "{line}");
    }
}
