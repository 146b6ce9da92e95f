//! Runs the test Hub for the browser tests. It prints its address, then obeys one word on each
//! line of its input and replies with a line of JSON, until the input ends.

#[allow(dead_code, reason = "the command line's tests use the rest")]
#[path = "../support/mod.rs"]
mod support;

use serde_json::{Value, json};
use support::gguf::llama_8b_file;
use support::hub::{Fault, Hub, LISTS, TOKEN};
use support::repo::Repo;

/// A model that no preset stands in for, so that the Hub's failures reach the page.
const UNLISTED: &str = "someone/unlisted-8B";
const MARKUP: &str = "</p><img src=x onerror=alert(1)>";

fn main() {
    let hub = Hub::start();
    let llama = Repo::of("meta-llama/Llama-3.1-8B", 2);
    let gguf = Repo::default()
        .with("m-Q8_0.gguf", llama_8b_file("Q8_0"))
        .with("m-f16.gguf", llama_8b_file("F16"));
    hub.publish(UNLISTED, llama.clone());
    hub.publish("someone/unlisted-GGUF", gguf.clone());
    let config = json!({"model_type": "llama", "layer_types": [MARKUP]});
    hub.publish("someone/markup", Repo::configured(&config));

    let folder = tempfile::tempdir().unwrap();
    llama.write_to(&folder.path().join("Llama"));
    llama.write_to(folder.path());
    gguf.write_to(folder.path());
    println!("{}", json!({"url": hub.url, "token": TOKEN, "files": folder.path()}));

    for line in std::io::stdin().lines() {
        println!("{}", obey(&hub, &line.unwrap()));
    }
}

fn obey(hub: &Hub, word: &str) -> Value {
    let mut state = hub.state();
    match word {
        "gate" => state.gated = true,
        "limit" => state.faults.push((Fault::RateLimit { seconds: 300 }, usize::MAX, UNLISTED)),
        "stall" => state.faults.push((Fault::Stall, 1, UNLISTED)),
        "stall-lists" => state.faults.push((Fault::Stall, usize::MAX, LISTS)),
        "reset" => (state.gated, state.faults) = (false, Vec::new()),
        "log" => {
            let requests = state.log.drain(..);
            return requests.map(|it| json!({"path": it.path, "token": it.token})).collect();
        }
        _ => panic!("`{word}` is not a command"),
    }
    Value::Null
}
