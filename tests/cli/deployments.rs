//! Compose files, Kubernetes manifests and config files, and servers that share GPUs.

mod checking;
mod compose;
mod config;
mod kubernetes;
mod sharing;
mod together;

use serde_json::Value;

use crate::user::{User, list, text};

const SMALL: &str = "Qwen/Qwen3-0.6B";
const ENCODER: &str = "BAAI/bge-large-en-v1.5";

fn user() -> User {
    let user = User::new();
    for id in [crate::LLAMA_8B, SMALL, ENCODER] {
        user.hub.publish(id, crate::support::repo::Repo::of(id, 1));
    }
    user
}

/// Saves the text under this name, with the models' ids in it, and explains the file.
#[track_caller]
fn explained(user: &User, name: &str, content: &str, options: &str) -> Value {
    user.write(name, with_ids(content));
    user.json(&format!("explain {name} {options}"))
}

fn with_ids(text: &str) -> String {
    text.replace("LARGE", crate::LLAMA_8B).replace("SMALL", SMALL).replace("ENCODER", ENCODER)
}

/// Each server's name, context and verdict on whether it starts.
fn servers(report: &Value) -> Vec<(&str, u64, bool)> {
    let each = list(&report["servers"]).iter();
    each.map(|it| {
        (text(&it["name"]), it["estimates"][0]["context"].as_u64().unwrap(), it["starts"] == true)
    })
    .collect()
}

/// The names of the servers on each GPU.
fn placed(report: &Value) -> Vec<Vec<&str>> {
    let gpus = list(&report["rigs"][0]["gpus"]).iter();
    gpus.map(|gpu| list(&gpu["servers"]).iter().map(|it| text(&it["name"])).collect()).collect()
}

/// Makes the nearest correction's changes in the files, as an editor would, and explains `line` again.
#[track_caller]
fn corrected(user: &User, report: &Value, line: &str) -> Value {
    assert_eq!(report["starts"], false, "{}", report["headline"]);
    let mut changes = list(&report["rigs"][0]["corrections"][0]["changes"]).to_vec();
    changes.sort_by_key(|it| std::cmp::Reverse(it["line"].as_u64()));
    for change in changes {
        let (file, at) = (text(&change["file"]), change["line"].as_u64().unwrap() as usize - 1);
        let mut lines: Vec<_> =
            String::from_utf8(user.read(file)).unwrap().lines().map(str::to_owned).collect();
        let indent = format!("\n{}", " ".repeat(lines[at].len() - lines[at].trim_start().len()));
        let [written, new] = ["written", "corrected"]
            .map(|key| change[key].as_str().unwrap_or_default().replace('\n', &indent));
        let rest = lines.split_off(at).join("\n");
        lines.push(if written.is_empty() {
            let (own, later) = rest.split_once('\n').unwrap_or((&rest, ""));
            format!("{own}{indent}{new}\n{later}")
        } else {
            assert!(
                rest.find(&written).is_some_and(|it| !rest[..it].contains('\n')),
                "{change} in {rest}"
            );
            rest.replacen(&written, &new, 1)
        });
        user.write(file, lines.join("\n"));
    }
    let again = user.json(line);
    assert_eq!(again["starts"], true, "{}", again["headline"]);
    again
}

#[test]
fn what_cannot_be_read_gets_an_error_with_its_cause() {
    let user = user();
    let laughs: String = (1..40).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
    let doubling: String =
        (1..40).map(|n| format!("    - {{name: A{n}, value: $(A{0})$(A{0})}}\n", n - 1)).collect();
    for (content, words) in [
        (
            "services:\n  a:\n    command: [x\n  b: {\n".to_owned(),
            &["d.yaml:", "not valid YAML"][..],
        ),
        ("services:\n  a: {image: x}\n  a: {image: y}\n".into(), &["d.yaml:3", "twice"]),
        ("kind: Pod\nspec:\n  image: {{ .Values.image }}\n".into(), &["d.yaml:3", "helm template"]),
        (
            "services:\n  db: {image: minio/minio, command: server /data}\n".into(),
            &["no model server"],
        ),
        (String::new(), &["no model server"]),
        ("services:\n  a:\n    enviroment: {}\n".into(), &["d.yaml:3", "`environment`"]),
        ("services:\n  a: {gpus: [{count: 1, device_ids: [x]}]}\n".into(), &["exclude each other"]),
        (
            format!(
                "configs: {{c: {{content: {}}}}}\nservices: {{a: {{configs: [{}]}}}}",
                "x".repeat(99_000),
                "c,".repeat(9000)
            ),
            &["limit of 16"],
        ),
        (
            "services:\n  a: {image: vllm/vllm-openai, command: a/b, profiles: [x]}\n".into(),
            &["--service"],
        ),
        ("services:\n  a: {depends_on: [b]}\n  b: {depends_on: [a]}\n".into(), &["circle"]),
        (
            "services:\n  a: {image: vllm/vllm-openai, command: a/b, scale: 99}\n".into(),
            &["limit of 32"],
        ),
        (format!("services:\n{}", "# padding\n".repeat(110_000)), &["limit of 1"]),
        (format!("a0: &a0 x\n{laughs}"), &["aliases", "limit"]),
        (format!("services: {}{}", "[".repeat(200), "]".repeat(200)), &["limit of 128"]),
        (
            format!("containers:\n  - env:\n    - {{name: A0, value: x}}\n{doubling}"),
            &["limit of 16"],
        ),
    ] {
        user.write("d.yaml", content);
        user.run("explain d.yaml -g l40s").exits(2, words);
    }
    user.write("off.sh", with_ids("# vllm serve SMALL\n"));
    user.run("explain off.sh").exits(2, &["no command that starts a model"]);
    user.run("explain absent.yaml -g l40s").exits(2, &["absent.yaml"]);
}
