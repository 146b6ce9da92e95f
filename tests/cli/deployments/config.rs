//! The `--config` files of vLLM and SGLang.

use super::{corrected, explained, user, with_ids};
use crate::user::text;

#[test]
fn a_config_is_its_flags_and_the_command_line_wins() {
    let user = user();
    for (program, config, flags) in [
        (
            "vllm serve SMALL -tp 2",
            "model: other/model\ntensor-parallel-size: 8\nmax_model_len: 4_096\nenable-prefix-caching: false\nenforce-eager: no\ncompilation-config: {cudagraph_mode: NONE}\nserved-model-name: [a, b]\n",
            "--max-model-len 4096 --no-enable-prefix-caching --enforce-eager",
        ),
        (
            "sglang serve --tp-size 2",
            "model-path: SMALL\ntp-size: 8\ncontext-length: 4096\ndisable-radix-cache: true\ndisable-overlap-schedule: false\n",
            "--model-path SMALL --context-length 4096 --disable-radix-cache",
        ),
    ] {
        user.write("c.yaml", with_ids(config));
        let [read, typed] = ["--config c.yaml", flags]
            .map(|it| user.json(&with_ids(&format!("explain -g 2xl40s '{program} {it}'"))));
        assert_eq!(
            (&read["estimates"], &read["certain"]),
            (&typed["estimates"], &true.into()),
            "{program}"
        );
    }
}

#[test]
fn a_correction_changes_the_file_and_its_command_needs_none() {
    let user = user();
    let report = explained(
        &user,
        "c.yaml",
        "model: LARGE\nmax-model-len: 131072\nenforce-egaer: true\n",
        "-g 4090",
    );
    assert!(text(&report["warnings"][0]["message"]).starts_with("c.yaml:3: "));
    corrected(&user, &report, "explain -g 4090 'vllm serve --config c.yaml'");
    let command = shlex::try_quote(text(&report["corrected_command"])).unwrap();
    std::fs::remove_file(user.path("c.yaml")).unwrap();
    assert_eq!(user.json(&format!("explain -g 4090 {command}"))["starts"], true);
}

#[test]
fn a_config_is_looked_for_where_the_engine_would() {
    let user = user();
    user.write("conf/c.yaml", with_ids("model: SMALL\nmax-model-len: 1234\n"));
    for command in [
        "cd conf && vllm serve --config c.yaml",
        "docker run --gpus all -v $(pwd)/conf:/etc/x:ro vllm/vllm-openai --config /etc/x/c.yaml",
        "cat > new.yaml <<EOF\nmodel: SMALL\nmax-model-len: 1234\nEOF\nvllm serve --config new.yaml",
    ] {
        assert_eq!(
            user.estimate(&with_ids(&format!("explain -g l40s '{command}'")))["context"],
            1234,
            "{command}"
        );
    }
    for command in [
        "vllm serve --config c.yaml",
        "docker run --gpus all vllm/vllm-openai --config conf/c.yaml",
    ] {
        user.run(&format!("explain -g l40s '{command}'")).exits(2, &["--config", "c.yaml"]);
    }
}
