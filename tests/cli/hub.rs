//! What goes over the network, and where the token goes.

use crate::support::hub::{Fault, TOKEN};
use crate::support::repo::Repo;
use crate::user::{User, warning_codes};
use crate::{LLAMA_8B, LLAMA_8B_PARAMETERS};

fn gated() -> User {
    let user = User::with(Repo::of(LLAMA_8B, 4));
    user.hub.state().gated = true;
    user
}

#[test]
fn only_headers_are_read_all_at_one_commit_and_without_the_index() {
    let user = User::with(Repo::of(LLAMA_8B, 4));
    let model = user.json("inspect a/model")["model"].take();
    assert_eq!(model["parameters"], LLAMA_8B_PARAMETERS);

    let log = user.hub.take_log();
    // The listing and the config, then a redirect and a read for each shard.
    assert_eq!(log.len(), 2 + 2 * 4, "{log:#?}");
    for read in &log[1..] {
        assert!(read.path.contains(model["revision"].as_str().unwrap()), "{read:?}");
        assert!(read.range.is_some_and(|(_, last)| last < 1 << 20), "{read:?}");
    }
}

#[test]
fn a_token_comes_from_the_flag_the_variable_or_the_login_and_goes_only_to_the_hub() {
    for (line, is_logged_in) in [
        (format!("a/model --token {TOKEN}"), false),
        (format!("'HF_TOKEN={TOKEN}\n' a/model"), false),
        ("a/model".into(), true),
    ] {
        let user = gated();
        if is_logged_in {
            user.write(".cache/huggingface/token", format!("\u{feff}{TOKEN}\r\n"));
        }
        let run = user.run(&line).exits(0, &["Q4_K_M"]);
        assert!(!(run.out + &run.err).contains(TOKEN));
        assert!(
            user.hub
                .take_log()
                .iter()
                .all(|request| request.token.is_some() != request.path.starts_with("/cdn"))
        );
        for file in std::fs::read_dir(user.path("cache")).unwrap() {
            assert!(
                !String::from_utf8_lossy(&std::fs::read(file.unwrap().path()).unwrap())
                    .contains(TOKEN)
            );
        }
    }
}

#[test]
fn the_token_is_not_sent_to_a_cdn_that_redirects_to_itself() {
    let user = gated();
    user.hub.state().faults.push((Fault::AnotherHop, 4, "/cdn"));
    user.run(&format!("inspect a/model --token {TOKEN}")).exits(0, &["8,030,261,248"]);
    let mut log = user.hub.take_log();
    log.retain(|request| request.path.starts_with("/cdn"));
    assert_eq!(log.len(), 4 + 4);
    assert!(log.iter().all(|request| request.token.is_none()), "{log:#?}");
}

#[test]
fn a_plain_http_mirror_needs_no_certificates() {
    let user = User::with(Repo::of(LLAMA_8B, 1));
    user.write("none/none.pem", "");
    user.run("SSL_CERT_FILE=none/none.pem SSL_CERT_DIR=none inspect a/model")
        .exits(0, &["8,030,261,248"]);
}

#[cfg(unix)]
#[test]
fn more_shards_than_the_limit_on_open_files_are_still_read() {
    let user = User::with(Repo::of(LLAMA_8B, 150));
    user.hub.state().latency = std::time::Duration::from_millis(50);
    let unlimited = user.command("inspect a/model");
    let mut shell = std::process::Command::new("/bin/sh");
    shell.args(["-c", "ulimit -n 100 && exec \"$0\" inspect a/model"]).arg(unlimited.get_program());
    shell.env_clear().envs(unlimited.get_envs().map(|(name, value)| (name, value.unwrap())));
    let output = shell.output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("8,030,261,248"), "{output:?}");
    // No request had to be made twice.
    assert_eq!(user.hub.take_log().len(), 2 + 2 * 150);
}

#[test]
fn a_name_that_the_hub_lacks_draws_the_nearest_ids() {
    let user = User::new();
    user.hub.publish("someone/Quite-New-12B", Repo::default());
    for (typed, code, meant) in [
        ("meta-lama/Llama-3.1-8B", 3, LLAMA_8B),
        ("Qwen/Qwen3-32G", 3, "Qwen/Qwen3-32B"),
        ("Quite-New", 3, "someone/Quite-New-12B"),
        ("'quite new'", 2, "someone/Quite-New-12B"),
        ("Qwen3-32 --offline", 3, "Qwen/Qwen3-32B"),
    ] {
        user.run(&format!("inspect {typed}")).exits(code, &[&format!("did you mean {meant}")]);
    }
    assert!(!user.run("a/nothing-alike").exits(3, &["no such model"]).err.contains("did you mean"));
}

#[test]
fn a_mistyped_path_is_not_sent_to_the_hubs_search() {
    let user = User::new();
    for path in ["./secret", "/home/me/secret", "models/of/mine", "secret.gguf"] {
        user.run(path).exits(2, &["neither an existing path"]);
    }
    assert_eq!(user.hub.state().searches, [""; 0]);
}

#[test]
fn a_loading_option_that_has_no_effect_is_named() {
    let user = User::with(Repo::of(LLAMA_8B, 1));
    let commit = format!("{:040}", 1);
    for (line, option) in [
        ("--params 7B --revision v2", "--revision has no effect"),
        ("--params 7B --timeout 5", "--timeout has no effect"),
        ("model --token hf_unused", "--token has no effect"),
        (&format!("{LLAMA_8B} --offline --timeout 5"), "--timeout has no effect"),
        (&format!("hf.co/a/model/tree/v1 --revision {commit}"), "the address's v1 has no effect"),
    ] {
        user.run(line).exits(0, &[option]);
    }
    assert!(!warning_codes(&user.json("a/model --timeout 5 --token hf_x")).contains(&"no-effect"));
}

#[test]
fn an_implicit_token_can_be_switched_off() {
    gated()
        .run(&format!("HF_TOKEN={TOKEN} HF_HUB_DISABLE_IMPLICIT_TOKEN=yes a/model"))
        .exits(3, &["gated"]);
}

#[test]
fn a_gated_model_says_how_to_get_in() {
    gated().run("a/model").exits(3, &["gated", "401", "HF_TOKEN", "huggingface.co/a/model"]);
    gated().run("a/model --token hf_stranger").exits(3, &["no access", "403"]);
}

#[test]
fn a_revoked_token_does_not_keep_a_public_model_shut() {
    let user = User::with(Repo::of(LLAMA_8B, 4));
    user.hub.state().rejects_tokens = true;
    assert!(warning_codes(&user.json("a/model --token hf_revoked")).contains(&"token-rejected"));
}

#[test]
fn a_rejected_token_is_renewed_where_it_came_from() {
    let user = gated();
    user.hub.state().rejects_tokens = true;
    user.write(".cache/huggingface/token", "hf_oauth_expired");
    user.run("a/model").exits(3, &["expired", "log in again", "hf auth login"]);
    let run = user.run("HF_TOKEN=hf_revoked a/model").exits(3, &["set HF_TOKEN to a new one"]);
    assert!(!run.err.contains("log in"), "{}", run.err);
}

#[test]
fn a_renamed_model_costs_one_redirect_and_has_its_new_name() {
    let user = User::with(Repo::of(LLAMA_8B, 4));
    user.hub.state().renamed.insert("old/name".into(), "a/model".into());
    assert_eq!(user.json("inspect old/name")["model"]["id"], "a/model");
    assert_eq!(
        user.hub.take_log().iter().filter(|request| request.path.contains("old/name")).count(),
        1
    );
}

#[test]
fn a_mirror_with_no_sizes_and_a_paged_tree_gives_the_same_model() {
    let user = User::with(Repo::of(LLAMA_8B, 7));
    user.hub.state().mirror = true;
    assert_eq!(user.json("inspect a/model")["model"]["parameters"], LLAMA_8B_PARAMETERS);
}

#[test]
fn a_pasted_address_is_read_from_the_endpoint() {
    let user = User::with(Repo::of(LLAMA_8B, 1));
    assert_eq!(
        user.json("inspect https://huggingface.co/a/model/tree/main")["model"]["source"],
        "hub"
    );
    user.run("inspect https://huggingface.co/a/model/tree/v9").exits(3, &["revision v9"]);
}

#[test]
fn long_headers_take_one_read_each_when_the_index_shows_their_length() {
    // Each of these headers is over 500 kB.
    let user = User::with(Repo::of("Qwen/Qwen3-30B-A3B", 4));
    assert_eq!(user.json("inspect a/model")["model"]["parameters"], 30_532_122_624u64);
    assert_eq!(user.hub.take_log().len(), 2 + 2 * 4);
}

#[test]
fn a_header_longer_than_the_first_read_is_finished() {
    let user = User::new();
    assert_eq!(user.json("inspect Qwen/Qwen3-30B-A3B")["model"]["parameters"], 30_532_122_624u64);
    assert!(
        user.hub.take_log().iter().any(|request| request.range.is_some_and(|(first, _)| first > 0))
    );
}
