//! transformers' peak and command, and diffusion pipelines.

use serde_json::{Value, json};

use crate::score::Label::Fitted;
use crate::score::{AS_TRANSFORMERS, MIB, Score, buffers_mib, cases};
use crate::support::fixture;
use crate::support::repo::{File, Repo};
use crate::user::{User, assert_near, number, text, warning_codes};
use crate::{GIB, LLAMA_8B};

#[test]
fn a_prompts_peak_is_pytorchs() {
    let (user, mut score) = (User::new(), Score::default());
    for (row, line) in cases("prefill-traces") {
        score.add(
            &line,
            buffers_mib(&user.estimate(&format!("{line} {AS_TRANSFORMERS}"))) * MIB,
            number(&row["peak_bytes"]),
        );
    }
    score.publish(Fitted("transformers 5.27.1", "Peak of reading a prompt"), 0.05, 0.9);
}

/// The Python of the command that loads a model.
fn python(user: &User, line: &str) -> String {
    let fit = user.fit(&format!("{line} --engine transformers --context 256"));
    shlex::split(text(&fit["command"])).unwrap().pop().unwrap()
}

/// A small model of this type and class, with more keys in its config.
fn small(model_type: &str, class: &str, more: &Value) -> User {
    let mut config = json!({
        "model_type": model_type, "architectures": [class], "vocab_size": 1000,
        "hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4,
    });
    config.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    User::with(Repo::configured(&config))
}

#[test]
fn the_class_has_the_checkpoints_head() {
    let (none, seq2seq) = (json!({}), json!({"is_encoder_decoder": true}));
    let vision = json!({"vision_config": {"hidden_size": 32}});
    // Each pair is in the tables of transformers' modeling_auto.py.
    for (model_type, class, more, auto) in [
        ("gpt2", "GPT2LMHeadModel", &none, "AutoModelForCausalLM"),
        ("whisper", "WhisperForConditionalGeneration", &seq2seq, "AutoModelForSpeechSeq2Seq"),
        ("t5", "T5WithLMHeadModel", &seq2seq, "AutoModelForSeq2SeqLM"),
        ("bart", "BartForConditionalGeneration", &seq2seq, "AutoModelForSeq2SeqLM"),
        ("bart", "BartForSequenceClassification", &seq2seq, "AutoModelForSequenceClassification"),
        ("bert", "BertForTokenClassification", &none, "AutoModelForTokenClassification"),
        ("bert", "BertModel", &none, "AutoModel"),
        ("qwen3", "Qwen3Model", &none, "AutoModel"),
        ("gemma3", "Gemma3ForConditionalGeneration", &vision, "AutoModelForImageTextToText"),
    ] {
        let code = python(&small(model_type, class, more), "a/model -q bf16 -g h100");
        assert!(code.contains(&format!(" t.{auto}.from_pretrained(\"a/model\"")), "{code}");
    }
}

#[test]
fn remote_code_is_trusted_only_where_transformers_has_none_of_its_own() {
    let own_code = json!({"auto_map": {"AutoConfig": "c.Config", "AutoModel": "m.Chat"}});
    let unknown = python(&small("chatglm", "Chat", &own_code), "a/model -q bf16 -g h100");
    assert!(unknown.contains(r#"t.AutoModel.from_pretrained("a/model", trust_remote_code=True"#));
    let built_in = python(&small("phi3", "Phi3ForCausalLM", &own_code), "a/model -q bf16 -g h100");
    assert!(!built_in.contains("trust_remote_code"), "{built_in}");
}

#[test]
fn the_command_never_names_another_checkpoint_than_the_one_sized() {
    let awq = json!({"quantization_config": {"quant_method": "awq", "bits": 4, "group_size": 32}});
    let user = small("llama", "LlamaForCausalLM", &awq);
    assert!(python(&user, "a/model -q native -g h100").contains(r#"("a/model", device_map"#));
    assert!(python(&user, "model/config.json -q native -g h100").contains(r#"("model", "#));
    for line in ["a/model -q bf16", "a/model -q nf4", "a/model -q native --layers 1"] {
        assert!(python(&user, &format!("{line} -g h100")).contains(r#"("MODEL", "#), "{line}");
    }
}

#[test]
fn the_command_suits_the_device() {
    let user = User::new();
    let arguments = |options: &str| {
        let code = python(&user, &format!("{LLAMA_8B} {options}"));
        code.split_once(&format!("{LLAMA_8B}\", ")).unwrap().1.to_owned()
    };
    assert_eq!(arguments("-q bf16 -g h100"), r#"dtype="bfloat16", device_map="cuda")"#);
    assert_eq!(arguments("-q bf16 -g 'M4 Max 64GB'"), r#"dtype="bfloat16", device_map="mps")"#);
    assert_eq!(arguments("-q bf16 -g cpu"), r#"dtype="bfloat16")"#);
    assert_eq!(
        arguments("-q fp32 -g h100 --attention flash"),
        r#"dtype="float32", device_map="cuda")"#
    );
    let on_turing = arguments("-q nf4 -g t4 --attention flash");
    assert!(!on_turing.contains("bfloat16") && !on_turing.contains("flash"), "{on_turing}");
}

#[test]
fn a_type_without_sdpa_is_sized_with_eager_attention() {
    let user = small("bloom", "BloomForCausalLM", &json!({}));
    let line = format!("a/model {AS_TRANSFORMERS} --context 2k");
    assert!(warning_codes(&user.json(&line)).contains(&"eager-attention"));
    // The float32 softmax alone has a value for each head and each pair of tokens.
    assert!(number(&user.estimate(&line)["compute_bytes"]) > 4.0 * 4.0 * 2048.0 * 2048.0);
}

/// A pipeline with the parameters of FLUX.1-dev's transformer and T5 encoder.
fn flux(transformer_class: &str) -> User {
    let weights = |lines: &[&str]| File::safetensors(&fixture::tensors(lines.iter().copied()));
    let index = json!({
        "_class_name": "FluxPipeline",
        "text_encoder_2": ["transformers", "T5EncoderModel"],
        "transformer": ["diffusers", transformer_class],
    });
    let t5 = [
        "shared.weight BF16 32128x4096",
        "encoder.wi.weight BF16 884736x4096",
        "encoder.wo.weight BF16 245760x4096",
    ];
    User::with(
        Repo::default()
            .with("model_index.json", index.to_string())
            .with("text_encoder_2/model.safetensors", weights(&t5))
            .with(
                "transformer/diffusion_pytorch_model.safetensors",
                weights(&["proj.weight BF16 3874000x3072"]),
            ),
    )
}

#[test]
fn a_pipeline_needs_more_than_its_weights_and_offloads_by_component() {
    let user = flux("FluxTransformer2DModel");
    // Published for FLUX.1-dev: a peak of 33.9 to 36.2 GiB, 17.3 in NF4, and it runs on 24 GB with offload.
    for (quant, peak) in [("bf16", 36.2), ("nf4", 17.3)] {
        let estimate = user.estimate(&format!("a/model -q {quant} -g h100"));
        assert_near(&estimate["total_bytes"], peak * GIB as f64, 0.07);
        assert_eq!(estimate["basis"]["compute"], "assumed");
    }
    for (gpu, verdict, call) in [
        ("l40s", "fits", r#"pipe.to("cuda")"#),
        ("33GB", "offload", "enable_model_cpu_offload"),
        ("rtx4090", "offload", "enable_model_cpu_offload"),
        ("8GB", "offload", "enable_sequential_cpu_offload"),
    ] {
        let fit = user.fit(&format!("a/model -q bf16 -g {gpu}"));
        assert!(fit["verdict"] == verdict && text(&fit["command"]).contains(call), "{fit}");
        assert!(fit["notes"].to_string().contains("transformer 22.2 GiB"), "{fit}");
    }
    assert_eq!(user.fit("a/model -q bf16 -g rtx4090 --ram 16GB")["verdict"], "no");
}

#[test]
fn a_video_pipeline_is_never_said_to_have_room_to_spare() {
    assert_eq!(flux("WanTransformer3DModel").fit("a/model -q bf16 -g h100")["verdict"], "tight");
}
