//! The cache saves requests, and never changes an answer.

use std::fs;

use crate::support::hub::Fault;
use crate::support::repo::Repo;
use crate::user::{User, warning_codes};
use crate::{LLAMA_8B, LLAMA_8B_PARAMETERS, LLAMA_70B};

fn warmed() -> (User, serde_json::Value) {
    let user = User::with(Repo::of(LLAMA_8B, 4));
    let first = user.json("inspect a/model");
    user.hub.take_log();
    (user, first)
}

#[test]
fn a_repeat_costs_one_request_and_offline_none() {
    let (user, first) = warmed();
    for (line, requests) in [
        ("inspect a/model", 1),
        ("inspect a/model --offline", 0),
        ("HF_HUB_OFFLINE=ON inspect a/model", 0),
    ] {
        assert_eq!(user.json(line), first);
        assert_eq!(user.hub.take_log().len(), requests, "{line}");
    }
}

#[test]
fn a_branch_that_has_moved_is_noticed() {
    let (user, _) = warmed();
    user.hub.publish("a/model", Repo::of(LLAMA_70B, 4));
    assert_eq!(user.json("inspect a/model")["model"]["layers"], 80);
}

#[test]
fn a_damaged_cache_is_read_again_from_the_hub() {
    let (user, first) = warmed();
    let swap = |bytes: &[u8]| {
        let at = bytes.windows(4).position(|digits| digits == b"4096").unwrap_or(40);
        [&bytes[..at], b"2048", &bytes[at + 4..]].concat()
    };
    for spoil in [swap, |bytes: &[u8]| bytes[..bytes.len() / 2].into(), |_: &[u8]| Vec::new()] {
        for path in fs::read_dir(user.path("cache")).unwrap().map(|file| file.unwrap().path()) {
            fs::write(&path, spoil(&fs::read(&path).unwrap())).unwrap();
        }
        assert_eq!(user.json("inspect a/model"), first);
        assert!(user.hub.take_log().len() > 1);
    }
}

#[test]
fn a_cache_that_cannot_be_written_is_done_without() {
    let user = User::with(Repo::of(LLAMA_8B, 1));
    user.write("cache", "a file, not a folder");
    assert_eq!(user.json("inspect a/model")["model"]["parameters"], LLAMA_8B_PARAMETERS);
}

#[test]
fn runs_at_the_same_time_agree() {
    let user = User::with(Repo::of(LLAMA_8B, 4));
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                assert_eq!(user.json("inspect a/model")["model"]["parameters"], LLAMA_8B_PARAMETERS)
            });
        }
    });
    user.run("inspect a/model --offline").exits(0, &["8,030,261,248"]);
}

#[test]
fn when_the_hub_is_down_the_cached_answer_comes_with_a_warning() {
    let (user, first) = warmed();
    user.hub.state().faults.push((Fault::SignInPage, usize::MAX, ""));
    let again = user.json("inspect a/model");
    assert_eq!(again["model"], first["model"]);
    assert_eq!(warning_codes(&again), ["cached"]);
}

#[test]
fn one_endpoints_models_are_not_anothers() {
    let (user, _) = warmed();
    user.run(&format!("HF_ENDPOINT={} a/model --offline", User::new().hub.url))
        .exits(3, &["offline"]);
}

#[test]
fn clearing_removes_the_programs_own_files_only() {
    let (user, _) = warmed();
    user.run("cache dir").exits(0, &[user.path("cache").to_str().unwrap()]);
    user.write("cache/notes.txt", "mine");
    user.run("cache clear").exits(0, &["Removed"]);
    user.run("a/model --offline").exits(3, &["offline"]);
    assert_eq!(user.read("cache/notes.txt"), b"mine");
}

#[cfg(unix)]
#[test]
fn only_its_owner_can_read_the_cache() {
    use std::os::unix::fs::PermissionsExt;
    let (user, _) = warmed();
    assert_eq!(fs::metadata(user.path("cache")).unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn a_downloaded_model_is_read_from_the_hugging_face_cache() {
    let (user, commit) = (User::with(Repo::of(LLAMA_8B, 4)), format!("{:040}", 1));
    user.write("hf/hub/models--a--model/refs/main", &commit);
    Repo::of(LLAMA_8B, 4)
        .write_to(&user.path(format!("hf/hub/models--a--model/snapshots/{commit}")));
    let by_commit = format!("a/model --offline --revision {commit}");
    for (words, requests) in
        [("A/Model --offline", 0), (&by_commit, 0), ("a/model --offline", 0), ("a/model", 1)]
    {
        let model = user.json(&format!("HF_HOME=~/hf inspect {words}"))["model"].take();
        assert_eq!(
            (&model["parameters"], &model["revision"]),
            (&LLAMA_8B_PARAMETERS.into(), &commit.as_str().into())
        );
        assert_eq!(user.hub.take_log().len(), requests);
    }
}
