//! What a newcomer types first.

use serde_json::Value;

use crate::LLAMA_8B;
use crate::support::repo::Repo;
use crate::user::{User, assert_near, text, warning_codes};

#[test]
fn short_help_is_one_screen_and_long_help_has_everything() {
    let user = User::new();
    for line in
        ["", "-h", "train -h", "explain -h", "recommend -h", "hardware -h", "check -h", "card -h"]
    {
        let run = user.run(&format!("COLUMNS=80 {line}"));
        let help = run.out + &run.err;
        assert!(
            help.lines().count() <= 50 && help.contains("--help") && !help.contains("--swa-full"),
            "{help}"
        );
    }
    user.run("--help").exits(0, &["--swa-full", "doctor", "Thireus"]);
}

#[test]
fn a_habit_means_what_its_plain_form_does() {
    let user = User::new();
    let (sizing, training) =
        (format!("{LLAMA_8B} -g 3060 -q F16 -c 4k"), format!("train {LLAMA_8B} -g 4090"));
    for (job, typed, plain) in [
        (&sizing, "--ram 4", "--ram 4GB"),
        (&sizing, "--csv", "--format csv"),
        (&sizing, "--md", "--format markdown"),
        (
            &sizing,
            "--ram_bandwidth DDR4-3200 --kv_type=q8_0",
            "--ram-bandwidth 51.2 --kv-type q8_0",
        ),
        (
            &training,
            "--use_peft --lora_r 8 --optim adamw_bnb_8bit",
            "--method lora --lora-rank 8 --optimizer adamw-8bit",
        ),
        (&training, "--use_peft --load_in_4bit True --max_seq_length 2048", "--method qlora -c 2k"),
        (&training, "--trainer unsloth --load_in_4bit False", "--trainer unsloth --method lora"),
        (
            &training,
            "--trainer trl --bf16 False --use_peft=false",
            "--trainer trl --precision fp32 --method full",
        ),
        (&training, "--lora_target_modules q_proj v_proj", "--lora-targets q_proj,v_proj"),
        (
            &training,
            "--trainer trl --gradient_checkpointing False",
            "--trainer trl --no-checkpointing",
        ),
        (
            &training,
            "--precision fp32 --bf16 --attn_implementation flash_attention_2",
            "--precision mixed --attention flash",
        ),
    ] {
        let [got, wanted] =
            [typed, plain].map(|it| user.run(&format!("{job} {it} --offline")).exits(0, &[]).out);
        assert_eq!(got, wanted, "{typed}");
    }
    user.run(&format!("{sizing} --csv --json")).exits(2, &["contradicts"]);
    user.run(&format!("{training} --load-in-4bit --method lora"))
        .exits(0, &["--load-in-4bit has no effect"]);
    user.run(&format!("{training} --optim paged_adamw_8bit --fp16 --use_peft"))
        .exits(0, &["\"paged_adamw_8bit\"", "fp16=True"]);
}

#[test]
fn plain_adamw_peaks_in_its_step_as_pytorchs_trace_does() {
    let line = format!("train {LLAMA_8B} --method full -c 2k --optim adamw_torch --offline");
    // Traced with `foreach=True`. The fused optimizer peaks at 121.5 GiB.
    assert_near(&User::new().estimate(&line)["peak_bytes"], 149.6 * f64::from(1 << 30), 0.005);
}

#[test]
fn a_name_with_one_match_is_taken_except_where_it_must_be_right() {
    let user = User::new();
    for id in ["a/Lonely-1.5B", "a/Twin", "b/Twin", "a/tinyllama", "copier/Qwen3-32B"] {
        user.hub.publish(id, Repo::of(LLAMA_8B, 1));
    }
    for (typed, id) in [("lonely-1.5b", "a/Lonely-1.5B"), ("Qwen3-32B", "Qwen/Qwen3-32B")] {
        let report = user.json(&format!("{typed} -g 4090 -q Q8_0 -c 4k"));
        assert!(
            report["model"]["id"] == id && warning_codes(&report).contains(&"name-completed"),
            "{typed}"
        );
    }
    for line in [
        "Twin",
        "Lonely-15B",
        "gemma-31b-it",
        "tinyllama",
        "deepseek-r1",
        "private/Lonely-1.5B",
        "card Lonely-1.5B",
        "check Lonely-1.5B -g 4090 -q Q8_0 -c 4k",
        "explain -g h100 -- vllm serve Lonely-1.5B",
    ] {
        user.run(line).exits(3, &["no such model"]);
    }
}

#[test]
fn an_ollama_name_without_its_tag_points_to_ollama_and_not_to_a_token() {
    let run = User::new().run("llama3.1").exits(3, &["llama3.1:latest"]);
    assert!(!run.err.contains("token"), "{}", run.err);
}

#[test]
fn under_json_an_error_is_json_too() {
    let user = User::new();
    let schema: Value = serde_json::from_str(include_str!("../../docs/schema.json")).unwrap();
    for (line, code, kind, words) in [
        ("a/b -g rtx4099 --json", 2, "usage", "rtx4099"),
        ("a/b --context soon --json", 2, "usage", "soon"),
        ("train --frobnicate --json", 2, "usage", "--frobnicate"),
        ("inspect a/b --json", 3, "hub", "no such model"),
    ] {
        let failure: Value =
            serde_json::from_str(&user.run(line).exits(code, &[words]).out).unwrap();
        assert!(
            failure["error"]["kind"] == kind && text(&failure["error"]["message"]).contains(words),
            "{failure}"
        );
        jsonschema::validate(&schema, &failure).unwrap();
    }
    for format in ["", "--format json"] {
        assert_eq!(user.run(&format!("a/b -g rtx4099 {format}")).exits(2, &[]).out, "");
    }
}

#[test]
fn one_shard_is_never_sized_as_the_whole_model() {
    let user = User::with(Repo::of(LLAMA_8B, 2));
    let line = "inspect model/model-00001-of-00002.safetensors";
    assert_eq!(user.json(line)["model"]["parameters"], 8_030_261_248u64);
    std::fs::remove_file(user.path("model/model-00002-of-00002.safetensors")).unwrap();
    user.run(line).exits(2, &["00002-of-00002", "missing"]);
}

#[test]
fn the_footer_has_only_what_bears_on_the_answer() {
    let user = User::new();
    let footer = |flags: &str| {
        user.run(&format!("COLUMNS=400 {LLAMA_8B} {flags} --offline")).exits(0, &[]).out
    };
    let (roomy, crowded) =
        (footer("-g h100 --engine vllm -c 8k"), footer("-g 3060 -q F16,Q8_0 -c 32k"));
    for words in
        ["--reserve", "--ram-bandwidth", "Thireus, the GGUF Tool Suite and its contributors"]
    {
        assert!(!roomy.contains(words) && crowded.contains(words), "{words}");
    }
}
