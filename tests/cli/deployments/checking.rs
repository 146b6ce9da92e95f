//! `check` of deployment files, and of claims that refer to files.

use super::{user, with_ids};
use crate::support::repo::Repo;

fn compose(share: &str, more: &str) -> String {
    with_ids(&format!(
        "services:\n  a: &a\n    image: vllm/vllm-openai\n    gpus: all\n    command: LARGE --max-model-len 8192 --gpu-memory-utilization 0.6\n  b:\n    <<: *a\n    command: >\n      SMALL\n      --gpu-memory-utilization {share}\n{more}"
    ))
}

#[test]
fn a_file_passes_only_if_its_servers_are_known_to_start() {
    let user = user();
    user.write("deploy/c.yaml", compose("0.3", ""));
    user.run("check deploy/c.yaml -g l40s").exits(0, &["2 checks, 0 failed"]);
    user.run("check deploy/c.yaml").exits(2, &["--gpu"]);
    user.run("check deploy/c.yaml -g l40s -c 8k").exits(2, &["--context"]);
    user.write("deploy/c.yaml", compose("0.5", ""));
    user.run("GITHUB_ACTIONS=true check deploy/c.yaml -g l40s")
        .exits(1, &["::error file=deploy/c.yaml,line=10,", "2 checks, 1 failed"]);
    user.write("deploy/c.yaml", compose("0.3", "  other: {image: whisper, gpus: all}\n"));
    user.run("check deploy/c.yaml -g l40s").exits(1, &["other"]);
    user.write("deploy/c.yaml", compose("0.3", "  - x\n"));
    user.run("GITHUB_ACTIONS=true check deploy/c.yaml -g l40s")
        .exits(2, &["deploy/c.yaml:11: not valid YAML"]);
}

#[test]
fn a_claim_reads_no_file_outside_of_its_cards_folder() {
    let user = user();
    let config = with_ids("model: SMALL\n");
    for path in ["card/c.yaml", "c.yaml"] {
        user.write(path, &config);
    }
    let outside = user.path("c.yaml").display().to_string().replace('\\', "/");
    for (path, code) in [("c.yaml", 0), ("../c.yaml", 2), (&outside, 2)] {
        user.write(
            "card/README.md",
            format!(
                "---\nvram-fit:\n  - {{ gpu: l40s, command: 'vllm serve --config {path}' }}\n---\n"
            ),
        );
        user.run("check card").exits(code, &[path]);
    }
}

#[cfg(unix)]
#[test]
fn a_checked_file_reaches_neither_gits_folder_nor_past_a_link() {
    let (user, outside) = (user(), tempfile::tempdir().unwrap());
    std::fs::write(outside.path().join("c.yaml"), compose("0.3", "")).unwrap();
    std::os::unix::fs::symlink(outside.path(), user.path("deploy")).unwrap();
    user.run("check deploy/c.yaml -g l40s").exits(2, &["out of this folder"]);
    user.write(".git/config", "header = madeUp\n");
    user.write("c.yaml", compose("0.3", "    env_file: .git/config\n"));
    user.run("check c.yaml -g l40s").exits(1, &[".git/config", "cannot be read"]);
}

#[test]
fn a_model_that_is_mounted_from_the_checkout_is_read_there() {
    let user = user();
    Repo::of(super::SMALL, 1).write_to(&user.path("."));
    user.write(
        "c.yaml",
        "services: {a: {image: vllm/vllm-openai, gpus: all, volumes: ['.:/m'], command: /m}}",
    );
    for job in ["check", "explain --strict"] {
        user.run(&format!("{job} c.yaml -g l40s")).exits(0, &["40K"]);
    }
}
