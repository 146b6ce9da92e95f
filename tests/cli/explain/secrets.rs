//! No output has a secret of the pasted text, and the correction still starts without it.

use super::{explained, user};
use crate::LLAMA_8B;
use crate::user::text;

#[test]
fn a_secret_is_known_by_its_name_or_by_its_look() {
    let (user, token) = (user(), format!("hf_madeUp{}", "x".repeat(28)));
    for (pasted, kept) in [
        (
            "srun --export=ALL,HF_TOKEN=madeUp,A=1 SERVE",
            r#"--export="ALL,HF_TOKEN=${HF_TOKEN},A=1""#,
        ),
        ("HF=${HF:-TOKEN} SERVE", r#"HF="$HF" "#),
        ("MY_KEY=${MY_KEY:-madeUp} SERVE", r#"MY_KEY="$MY_KEY" "#),
        ("https_proxy=http://me:madeUp@proxy:3128 SERVE", "http://me:${PASSWORD}@proxy:3128"),
        (
            "export AWS_SECRET='made madeUp' DB_PASSWORD=madeUp2; SERVE",
            r#"DB_PASSWORD="$DB_PASSWORD""#,
        ),
        (
            "SERVE --api-key madeUp1 madeUp2 --port 1",
            r#"--api-key "$API_KEY" "$API_KEY_2" --port 1"#,
        ),
        (
            "SERVE --api_key=madeUp --hf-token madeUp2",
            r#"--api_key="$API_KEY" --hf-token "$HF_TOKEN""#,
        ),
        (r#"SERVE --model-loader-extra-config '{"secret_key": "madeUp", "n": 1}'"#, r#"\"n\": 1}"#),
        ("SERVE --served-model-name TOKEN", r#"--served-model-name "$HF_TOKEN""#),
        (
            "docker run --gpus all -eX_TOKEN=madeUp image bash -c 'SERVE --api-key madeUp2'",
            r#"--api-key \"${API_KEY}\""#,
        ),
        (r#"HEADERS="Authorization=Bearer madeUp" SERVE"#, "Bearer ${AUTHORIZATION}"),
        (
            "HF_TOKEN_READ=madeUp HF_TOKEN2=madeUp HFTOKEN=madeUp DB_PWD=madeUp MY_AUTH=madeUp SERVE",
            "$MY_AUTH",
        ),
        ("A=madeUp; SERVE --api-key $A", r#"A="$A" && "#),
        ("$HubToken = 'madeUp'; $a = 'madeUp2'; SERVE --api-key $a", r#"$a = "$env:A""#),
        ("SERVE --api-k madeUp", r#"--api-k "$API_KEY""#),
        ("SERVE --api-kye madeUp", r#"--api-key "$API_KEY""#),
        ("HF_TOKEN_PATH=/a MAX_TOKENS=9 SERVE", "PATH=/a MAX_TOKENS=9"),
        (
            "SERVE --served-model-name sk-llama-8b-instruct-tuned 'a key: b'",
            "sk-llama-8b-instruct-tuned 'a key: b'",
        ),
        ("$env:HF_TOKEN = 'madeUp'; SERVE", r#"$env:HF_TOKEN = "$env:HF_TOKEN"; "#),
        ("set HF_TOKEN=madeUp\r\nSERVE", r#"set "HF_TOKEN=%HF_TOKEN%" && "#),
        ("SERVE --hf-token $HF_TOKEN --tokenizer a/b", "--hf-token $HF_TOKEN --tokenizer a/b"),
    ] {
        let pasted = pasted
            .replace("-TOKEN", &format!("-{token}"))
            .replace("name TOKEN", &format!("name {token}"));
        let pasted = pasted.replace("SERVE", &format!("vllm serve {LLAMA_8B}"));
        let report = explained(&user, "-g 4090", &pasted);
        let corrected = text(&report["corrected_command"]);
        assert!(
            !report.to_string().contains("madeUp") && corrected.contains(kept),
            "{pasted}: {corrected}"
        );
        assert_eq!(explained(&user, "-g 4090", corrected)["starts"], true, "{corrected}");
    }
}

#[test]
fn a_secret_is_not_repeated_in_a_warning_or_an_error() {
    let user = user();
    for pasted in [
        "llama-server -hf a/model --api-key=madeUp",
        "llama-server -hf a/model --admin-api-key madeUp",
        "llama-server -hf a/model --api-key 'madeUp",
        "llama-server -mu https://me:madeUp@example.invalid/m.gguf",
        "llama-server -hf a/model HF_TOKEN=madeUp",
        "vllm serve a/model --api-key -madeUp1",
        "vllm serve a/model --api-key: madeUp",
    ] {
        let run = user.run(&format!("explain -g 4090 -- {}", shlex::try_quote(pasted).unwrap()));
        assert!(!format!("{}{}", run.out, run.err).contains("madeUp"), "{}{}", run.out, run.err);
    }
}
