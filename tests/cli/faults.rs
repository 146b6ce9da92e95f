//! A bad network: passing faults are survived, and lasting ones end in a cause and no answer.

use std::io::Read;
use std::process::Stdio;

use crate::support::hub::Fault;
use crate::support::repo::Repo;
use crate::user::User;
use crate::{LLAMA_8B, LLAMA_8B_PARAMETERS};

const ALWAYS: usize = usize::MAX;

fn suffering(fault: Fault, times: usize, at: &'static str) -> User {
    let user = User::with(Repo::of(LLAMA_8B, 4));
    user.hub.state().faults.push((fault, times, at));
    user
}

#[test]
fn passing_faults_are_survived() {
    for (fault, times, at) in [
        (Fault::Status(503), 2, "/api"),
        (Fault::Status(500), 3, "/cdn"),
        (Fault::DropBody, 1, "/api"),
        (Fault::DropBody, 3, "/cdn"),
        (Fault::Stall, 1, "/resolve"),
        (Fault::StallBody, 2, "/cdn"),
        (Fault::IgnoreRange, ALWAYS, ""),
    ] {
        let user = suffering(fault, times, at);
        assert_eq!(
            user.json("inspect a/model --timeout 1")["model"]["parameters"],
            LLAMA_8B_PARAMETERS,
            "{fault:?}"
        );
        assert!(user.hub.state().faults[0].1 < times, "{fault:?} never happened");
    }
}

#[test]
fn a_generous_timeout_still_allows_another_attempt() {
    suffering(Fault::Status(503), 1, "/api").run("inspect a/model --timeout 600").exits(0, &[]);
}

#[test]
fn a_proxy_that_ignores_ranges_still_gives_the_rest_of_a_long_header() {
    let user = suffering(Fault::IgnoreRange, ALWAYS, "");
    assert_eq!(user.json("inspect Qwen/Qwen3-30B-A3B")["model"]["parameters"], 30_532_122_624u64);
}

#[test]
fn a_short_rate_limit_is_announced_and_waited_out() {
    suffering(Fault::RateLimit { seconds: 0 }, 1, "/api")
        .run("inspect a/model")
        .exits(0, &["rate limit", "waiting 1 s", "8,030,261,248"]);
}

#[test]
fn lasting_faults_end_in_their_cause_and_no_answer() {
    let cases = [
        (Fault::RateLimit { seconds: 280 }, "", "in 280 s"),
        (Fault::Status(503), "", "503"),
        (
            Fault::Status(502),
            "/cdn/a/model/resolve/0000000000000000000000000000000000000001/model-00003",
            "00003-of-00004",
        ),
        (Fault::SignInPage, "/api", "sign-in page"),
        (Fault::SignInPage, "/cdn", "sign-in page"),
        (Fault::DropBody, "/cdn", "dropping the connection"),
        (Fault::Stall, "", "timed out"),
    ];
    // Together, since most of each is waiting.
    std::thread::scope(|scope| {
        for (fault, at, cause) in cases {
            scope.spawn(move || {
                let timeout = if fault == Fault::Stall { 0.2 } else { 10.0 };
                let run = suffering(fault, ALWAYS, at)
                    .run(&format!("a/model --timeout {timeout}"))
                    .exits(3, &[cause, "127.0.0.1", "next:"]);
                assert_eq!(run.out, "");
                assert!(!run.err.contains("Signature"), "{}", run.err);
            });
        }
    });
}

#[test]
fn a_reader_that_goes_away_is_no_error() {
    let user = User::new();
    let mut command = user.command(&format!("{LLAMA_8B} --format json --quant all"));
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn a_run_that_is_killed_halfway_leaves_nothing_behind() {
    let user = suffering(Fault::Stall, 1, "00004-of");
    let mut child = user.command("a/model").spawn().unwrap();
    while user.hub.state().log.iter().filter(|request| request.path.starts_with("/cdn")).count() < 3
    {
        std::thread::yield_now();
    }
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(!user.path("cache").exists());
    assert_eq!(user.json("inspect a/model")["model"]["parameters"], LLAMA_8B_PARAMETERS);
}
