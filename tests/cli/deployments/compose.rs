//! Compose files. What Compose makes of a text is from `docker compose config`.

use serde_json::json;

use super::{corrected, explained, placed, servers, user, with_ids};
use crate::user::{list, text, warning_codes};

const HEAD: &str = "services:\n  llm:\n    image: vllm/vllm-openai\n    gpus: all\n";

#[test]
fn every_way_to_write_a_service_is_its_command() {
    let user = user();
    let plain = user
        .json(&with_ids("explain -g l40s 'vllm serve LARGE --max-model-len 8192 --enforce-eager'"));
    user.write("named/.env", "LEN=8192 # tokens\nEAGER='--enforce-eager'\n");
    for (name, keys) in [
        (
            "a.yml",
            "command: LARGE --max-model-len ${LEN:-${MORE:-8192}} ${X:+--no} --enforce-eager",
        ),
        ("a.yml", "command: [\n      LARGE, --max-model-len=8192, --enforce-eager\n    ]"),
        (
            "a.yml",
            "<<: {command: [nothing]}\n    command: >\n      LARGE --max-model-len 8192\n      --enforce-eager",
        ),
        (
            "a.yml",
            "extends: base\n  base: {profiles: [], scale: 0, command: LARGE --max-model-len 8192 --enforce-eager}",
        ),
        ("named/a.yml", "command: LARGE --max-model-len ${LEN:-512} $EAGER"),
        (
            "a.yml",
            "environment: [LEN=8192]\n    entrypoint: [bash, -euc]\n    command:\n    - |\n      cat > x <<EOF\n      \"\n      EOF\n      vllm serve LARGE --api-key madeUp \\\n        --max-model-len $$LEN --enforce-eager",
        ),
    ] {
        let own = if keys.starts_with("extends") { "scale: 1\n    " } else { "" };
        user.write(name, with_ids(&format!("{HEAD}    {own}{keys}\n")));
        // The shell's own variables are not read.
        let report = user.json(&format!("LEN=64 X=1 explain {name} -g l40s"));
        assert_eq!(
            (&report["estimates"], &report["certain"]),
            (&plain["estimates"], &true.into()),
            "{keys}"
        );
    }
}

#[test]
fn a_file_as_people_save_it_is_the_same() {
    let (user, clean) = (
        user(),
        with_ids(&format!("{HEAD}    command: |\n      LARGE\n      --max-model-len 99999999\n")),
    );
    let right = explained(&user, "c.yaml", &clean, "-g l40s");
    let utf_16: Vec<u8> =
        format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")).into_bytes(),
        clean.replace('\n', "\r").into(),
        clean.trim_end().into(),
        utf_16,
    ] {
        user.write("c.yaml", saved);
        assert_eq!(user.json("explain c.yaml -g l40s"), right);
    }
}

#[test]
fn a_change_is_at_its_line_and_in_the_form_that_it_has_there() {
    let user = user();
    for (keys, line) in [
        ("command: >\n      LARGE\n      --max-model-len 131072", 7),
        ("command:\n      - LARGE\n      - --max-model-len\n      - \"131072\"", 7),
        ("command:\n      - LARGE\n      - --max-model-len=131072", 7),
        ("command: [LARGE, \"--max-model-len\", \"131072\"]", 5),
        ("command:\n      - LARGE", 6),
        ("command:\n      - SMALL\n      - --max-model-len\n      - 512", 8),
        (
            "entrypoint: [sh, -c]\n    command:\n      - |\n        echo\n        vllm serve LARGE \\\n          --max-model-len 131072",
            10,
        ),
        ("command: sh -c 'vllm serve SMALL'", 5),
        ("command: [SMALL, \"--max-model-len 512\"]", 5),
    ] {
        let report = explained(&user, "c.yaml", &format!("{HEAD}    {keys}\n"), "-g 4090");
        assert_eq!(report["rigs"][0]["corrections"][0]["changes"][0]["line"], line, "{keys}");
        corrected(&user, &report, "explain c.yaml -g 4090");
    }
}

#[test]
fn a_service_has_the_gpus_that_it_reserves() {
    let user = user();
    let service = |name, grant: &str, more| {
        format!(
            "  {name}:\n    image: vllm/vllm-openai\n    command: SMALL {more}\n    deploy:\n      resources:\n        reservations:\n          devices:\n            - capabilities: [gpu]\n              {grant}\n"
        )
    };
    let file = format!(
        "services:\n{}{}",
        service("a", "device_ids: ['2']", ""),
        service("b", "count: 2", "-tp 2")
    );
    assert_eq!(placed(&explained(&user, "c.yaml", &file, "-g 3xl40s")), [["b"], ["b"], ["a"]]);

    // Docker gives each service that asks for one GPU the first.
    let file =
        format!("services:\n{}{}", service("a", "count: 1", ""), service("b", "count: 1", ""));
    let report = explained(&user, "c.yaml", &file, "-g 2xl40s");
    assert_eq!(placed(&report), [vec!["a", "b"], vec![]]);
    assert_eq!(placed(&corrected(&user, &report, "explain c.yaml -g 2xl40s")), [["a"], ["b"]]);

    let report = explained(
        &user,
        "c.yaml",
        "services:\n  a:\n    image: vllm/vllm-openai\n    command: SMALL\n",
        "-g l40s",
    );
    assert_eq!(warning_codes(&report)[0], "no-container-gpu");
    corrected(&user, &report, "explain c.yaml -g l40s");
}

#[test]
fn what_else_uses_the_gpu_or_may_change_the_file_leaves_it_uncertain() {
    let user = user();
    let file =
        |more: &str| format!("{HEAD}    command: SMALL --gpu-memory-utilization 0.5\n{more}");
    let other = |id| {
        format!("  tei: {{image: text-embeddings-inference, gpus: [{{device_ids: ['{id}']}}]}}\n")
    };
    for (more, options, is_certain) in [
        (other(0), "", false),
        (other(0), "--reserve 4GiB", true),
        (other(1), "", true),
        ("  watch: {image: nvidia/dcgm-exporter, gpus: all}\n".into(), "", true),
        ("  ollama: {image: ollama/ollama, gpus: all}\n".into(), "", false),
        ("    env_file: absent.env\n".into(), "", false),
        ("include: [more.yaml]\n".into(), "", false),
        ("  b: {image: vllm/vllm-openai, entrypoint: /start.sh}\n".into(), "", false),
        ("    scale: ${N}\n".into(), "", false),
    ] {
        let report = explained(&user, "c.yaml", &file(&more), &format!("-g 2xl40s {options}"));
        assert_eq!([&report["starts"], &report["certain"]], [true, is_certain], "{more}");
    }
}

#[test]
fn services_and_their_models_can_be_named() {
    let user = user();
    let file = format!(
        "{HEAD}    command: /models/x --max-model-len 512\n  alt:\n    profiles: [x]\n    image: vllm/vllm-openai\n    gpus: all\n    command: SMALL\n"
    );
    assert_eq!(
        servers(&explained(&user, "c.yaml", &file, "-g l40s --service alt")),
        [("alt", 40960, true)]
    );
    user.run("explain c.yaml -g l40s").exits(2, &["c.yaml:5", "--model llm="]);
    user.run("explain c.yaml -g l40s --service lm").exits(2, &["`lm`", "llm, alt"]);
    let both = user.json(&with_ids("explain c.yaml -g l40s --service llm,alt --model llm=LARGE"));
    let ids: Vec<_> = list(&both["servers"]).iter().map(|it| text(&it["model"]["id"])).collect();
    assert_eq!(ids.join(" "), with_ids("LARGE SMALL"));
}

#[test]
fn no_format_shows_a_secret() {
    let user = user();
    user.write(".env", "MY_TOKEN=madeUp1\n");
    user.write("v.yaml", "api-key: madeUp2\n");
    let keys = "    volumes: [./v.yaml:/v.yaml]\n    environment: {HF_TOKEN: madeUp3, VLLM_API_KEY: madeUp4, ODD: madeUp5}\n    command: LARGE --config /v.yaml --hf-tokn madeUp6 --served-model-name $MY_TOKEN ${A_KEY:-madeUp7}\n";
    user.write("c.yaml", with_ids(&format!("{HEAD}{keys}")));
    for line in [
        "explain --format table", "explain --format json", "explain --format html",
        "GITHUB_ACTIONS=true check",
    ] {
        let run = user.run(&format!("{line} c.yaml -g 4090"));
        assert!(
            run.out.contains("max-model-len") && !(run.out + &run.err).contains("madeUp"),
            "{line}"
        );
    }
}

#[test]
fn a_line_that_another_service_must_keep_is_changed_in_a_copy() {
    let user = user();
    let changes = |command: &str, gpu| {
        let file = format!(
            "x: &x {{image: vllm/vllm-openai, command: {command},\n  gpus: [{{count: 1}}]}}\nservices: {{a: *x, b: *x}}\n"
        );
        explained(&user, "c.yaml", &file, gpu)["rigs"][0]["corrections"][0]["changes"].take()
    };
    let moved = changes("SMALL", "-g 2xl40s");
    assert_eq!((&moved[0]["server"], &moved[0]["shared_with"]), (&json!("b"), &json!(["a"])));
    // Both need the same, so it is made once, in the anchor.
    let misspelt = changes("SMALL --gpu-memory-utilization 0.4 --enforce-egaer", "-g l40s");
    assert_eq!((list(&misspelt).len(), &misspelt[0]["shared_with"]), (1, &json!([])));
}

#[test]
fn a_port_of_the_host_is_for_one_service() {
    let user = user();
    let second = "image: vllm/vllm-openai, gpus: all, command: SMALL --gpu-memory-utilization 0.3";
    for (other, starts) in [
        ("image: nginx, ports: ['8000:80']".to_owned(), false),
        (format!("{second}, ports: ['127.0.0.1:8000:8000']"), false),
        (format!("{second}, ports: [{{target: 8000, published: 8000}}]"), false),
        (format!("{second}, network_mode: host"), false),
        (format!("{second}, network_mode: 'service:llm'"), false),
        (format!("{second}, ports: ['8001:8000']"), true),
    ] {
        let file = format!(
            "{HEAD}    ports: ['8000:8000']\n    command: SMALL --gpu-memory-utilization 0.3\n  b: {{{other}}}\n"
        );
        assert_eq!(explained(&user, "c.yaml", &file, "-g l40s")["starts"], starts, "{other}");
    }
}

#[test]
fn no_shell_reads_a_command_that_starts_none() {
    let user = user();
    for keys in [
        "environment: {PORT: 1}\n    command: SMALL --port $$PORT",
        "entrypoint: [sh, -c]\n    command: vllm serve SMALL",
        "command: >\n      SMALL \\\n      --enforce-eager",
        "entrypoint: [sh, -c]\n    command:\n    - |\n      vllm serve SMALL\n      --enforce-eager",
    ] {
        let report = explained(&user, "c.yaml", &format!("{HEAD}    {keys}\n"), "-g l40s");
        assert!(
            report["starts"] == false
                && report["rigs"][0]["corrections"][0]["changes"][0]["line"].is_u64(),
            "{keys}"
        );
    }
}
