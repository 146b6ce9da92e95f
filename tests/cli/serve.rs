//! The calculator page's server. The page itself is tested in `tests/browser`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use serde_json::Value;

use crate::support::gguf::llama_8b_file;
use crate::support::hub::TOKEN;
use crate::support::repo::Repo;
use crate::user::{User, list, text};
use crate::{LLAMA_8B, LLAMA_70B};

struct Server {
    process: Child,
    host: String,
}

struct Reply {
    status: u16,
    head: String,
    body: String,
}

impl Server {
    fn start(user: &User, flags: &str) -> Self {
        let mut command = user.command(&format!("serve --port 0 --no-open {flags}"));
        let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(process.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let host = line.split(' ').find_map(|word| word.strip_prefix("http://")).unwrap();
        Self { process, host: host.into() }
    }

    fn get(&self, path: &str) -> Reply {
        self.send(path, &format!("Host: {}", self.host))
    }

    fn send(&self, path: &str, headers: &str) -> Reply {
        let mut stream = TcpStream::connect(&self.host).unwrap();
        write!(stream, "GET {path} HTTP/1.1\r\n{headers}\r\nConnection: close\r\n\r\n").unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).unwrap();
        let (head, body) = reply.split_once("\r\n\r\n").unwrap();
        let status = head.split(' ').nth(1).unwrap().parse().unwrap();
        Reply { status, head: head.into(), body: body.into() }
    }

    #[track_caller]
    fn json(&self, status: u16, call: &str) -> Value {
        let reply = self.get(&format!("/api/{call}"));
        assert_eq!(reply.status, status, "{call}: {}", reply.body);
        serde_json::from_str(&reply.body).unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

#[test]
fn each_call_gives_the_command_lines_json() {
    let user = User::new();
    let server = Server::start(&user, "");
    let model = LLAMA_70B;
    for (call, line) in [
        (format!("estimate?model={model}&gpu=4090&quant=Q6_K"), format!("{model} -g 4090 -q Q6_K")),
        (
            format!("train?model={model}&checkpointing=true"),
            format!("train {model} --checkpointing"),
        ),
        (format!("rules?model={model}"), format!("rules {model}")),
        ("estimate?params=7B&gpu=8GB&gpu=h100".into(), "--params 7B -g 8GB -g h100".into()),
        ("recommend?gpu=8GB&limit=2".into(), "recommend -g 8GB --limit 2 --offline".into()),
        ("gpus?text=4070".into(), "gpus 4070".into()),
    ] {
        assert_eq!(server.json(200, &call), user.json(&line), "{call}");
    }
    let call = format!("explain?command=llama-server+-m+a-Q6_K.gguf&model={model}&gpu=h100");
    let line = format!("explain --json --model {model} -g h100 -- llama-server -m a-Q6_K.gguf");
    let printed = user.run(&line).exits(0, &[]).out;
    assert_eq!(server.json(200, &call), serde_json::from_str::<Value>(&printed).unwrap());
}

#[test]
fn a_model_is_read_once_until_the_page_is_reloaded() {
    let user = User::with(Repo::of(LLAMA_8B, 1));
    let server = Server::start(&user, "");
    let layers = |call| server.json(200, call)["model"]["layers"].clone();
    assert_eq!(layers("estimate?model=a/model"), 32);

    user.hub.publish("a/model", Repo::of(LLAMA_70B, 1));
    user.hub.take_log();
    assert_eq!(layers("estimate?model=a/model&quant=Q8_0&context=4k&gpu=h100"), 32);
    assert_eq!(layers("train?model=a/model"), 32);
    assert!(user.hub.take_log().is_empty());

    server.get("/");
    assert_eq!(layers("estimate?model=a/model"), 80);
}

#[test]
fn a_chosen_gguf_file_has_its_own_header_read() {
    let quants = ["Q4_K_M", "Q5_K_M", "Q6_K", "Q8_0", "F16"];
    let with_file =
        |repo: Repo, quant| repo.with(&format!("m-{quant}.gguf"), llama_8b_file("Q8_0"));
    let user = User::with(quants.into_iter().fold(Repo::default(), with_file));
    let server = Server::start(&user, "");
    let reads_q8 = |call| {
        server.json(200, call);
        user.hub.take_log().iter().any(|request| request.path.contains("m-Q8_0.gguf"))
    };
    assert!(!reads_q8("estimate?model=a/model"));
    assert!(reads_q8("estimate?model=a/model&quant=Q8_0"));
}

#[test]
fn explain_reads_no_file_for_a_web_request() {
    let user = User::new();
    user.write("c.yaml", format!("model: {LLAMA_8B}\n"));
    let server = Server::start(&user, "");
    user.run("explain c.yaml").exits(0, &["starts"]);
    for command in ["c.yaml", "vllm+serve+--config+c.yaml"] {
        let reply = server.json(400, &format!("explain?command={command}"));
        assert!(text(&reply["error"]["message"]).contains("c.yaml cannot be read"), "{reply}");
    }
}

#[test]
fn a_users_slip_is_400_and_the_hubs_refusal_is_502() {
    let user = User::with(Repo::of(LLAMA_8B, 1));
    user.hub.state().gated = true;
    let server = Server::start(&user, "");
    for (status, call, message, hint) in [
        (400, "estimate?params=7B&gpu=rtx4099", "rtx4099", "24GB"),
        (400, "estimate?params=7B&contxt=8k", "contxt", "context"),
        (400, "check?model=.", "check", "estimate"),
        (502, "estimate?model=a/model", "gated", "hf auth login"),
    ] {
        let error = &server.json(status, call)["error"];
        assert!(text(&error["message"]).contains(message), "{error}");
        assert!(text(&error["hint"]).contains(hint), "{error}");
    }
    Server::start(&user, &format!("--token {TOKEN}")).json(200, "estimate?model=a/model");
}

#[test]
fn no_request_names_a_file_of_this_machine() {
    let user = User::with(Repo::of(LLAMA_8B, 1));
    user.write("gpus.toml", "schema = 1");
    Repo::of(LLAMA_8B, 1).write_to(&user.path("only/local"));
    let server = Server::start(&user, "");
    let folder = user.path("model").display().to_string();
    for call in [
        format!("estimate?model={folder}"),
        format!("inspect?model={folder}/config.json"),
        format!("estimate?model=a/model&draft={folder}"),
        format!("explain?gpu=h100&command=llama-server+-m+{folder}"),
        format!("explain?gpu=h100&command=llama-server+-m+a-Q6_K.gguf&model={folder}"),
        "estimate?model=./model".into(),
        "estimate?model=a/model&catalog=gpus.toml".into(),
        "estimate?model=a/model&--catalog=gpus.toml".into(),
        "estimate?model=a/model&token=other".into(),
    ] {
        server.json(400, &call);
    }
    // It is a folder here, and as an id it is on no Hub.
    server.json(502, "estimate?model=only/local");
    assert!(!server.json(200, "options").to_string().contains("\"catalog\""));
}

#[test]
fn only_its_own_page_is_answered() {
    let server = Server::start(&User::new(), "");
    let host = &server.host;
    assert!(host.starts_with("127.0.0.1:"));
    for (status, path, headers) in [
        (200, "/api/gpus", format!("Host: {host}\r\nOrigin: http://{host}")),
        (200, "/api/gpus", "Host: localhost:9000\r\nSec-Fetch-Site: same-origin".into()),
        (200, "/", format!("Host: {host}\r\nSec-Fetch-Site: cross-site")),
        (403, "/", "Host: elsewhere.example".into()),
        (403, "/api/gpus", "Host: localhost.elsewhere.example".into()),
        (403, "/api/gpus", format!("Host: {host}\r\nOrigin: https://elsewhere.example")),
        (403, "/api/gpus", format!("Host: {host}\r\nOrigin: http://127.0.0.1:1")),
        (403, "/api/gpus", format!("Host: {host}\r\nOrigin: null")),
        (403, "/api/gpus", format!("Host: {host}\r\nSec-Fetch-Site: cross-site")),
    ] {
        assert_eq!(server.send(path, &headers).status, status, "{path} with {headers}");
    }
}

#[test]
fn it_serves_the_pages_files_and_no_others() {
    let server = Server::start(&User::new(), "");
    let page = server.get("/");
    assert!(page.body.contains("default-src 'none'"));
    assert!(page.head.contains("frame-ancestors 'none'"));
    assert!(server.get("/js/main.js").head.contains("text/javascript"));
    for path in ["/missing.js", "/js/types.d.ts", "/../../src/report/html/page.js"] {
        assert_eq!(server.get(path).status, 404, "{path}");
    }
}

#[test]
fn a_port_that_is_taken_is_an_error() {
    let user = User::new();
    let server = Server::start(&user, "");
    let port = server.host.rsplit(':').next().unwrap();
    user.run(&format!("serve --no-open --port {port}")).exits(2, &[port, "--port 0"]);
}

#[test]
fn trending_models_are_recommended_too_and_read_once() {
    let user = User::with(Repo::of(LLAMA_8B, 1).tagged("text-generation"));
    user.hub.publish("a/empty", Repo::default().tagged("text-generation"));
    let server = Server::start(&user, "");
    let call = "recommend?gpu=4090&limit=100&trending=true";
    let report = server.json(200, call);
    assert!(list(&report["models"]).iter().any(|model| model["id"] == "a/model"));
    assert!(report["warnings"].to_string().contains("could not read a/empty"));

    user.hub.take_log();
    server.json(200, &format!("{call}&context=4k"));
    assert!(user.hub.take_log().is_empty());
}
