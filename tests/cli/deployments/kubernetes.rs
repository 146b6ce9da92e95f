//! Kubernetes manifests.

use super::{corrected, explained, placed, servers, user};
use crate::user::warning_codes;

fn workload(name: &str, replicas: u32, gpus: u32, args: &str) -> String {
    format!(
        "---\napiVersion: apps/v1\nkind: Deployment\nmetadata: {{name: {name}}}\nspec:\n  replicas: {replicas}\n  template:\n    spec:\n      containers:\n        - image: vllm/vllm-openai\n          args: [{args}]\n          resources:\n            limits:\n              nvidia.com/gpu: {gpus}\n"
    )
}

#[test]
fn each_container_has_its_gpus_to_itself() {
    let user = user();
    let file = workload("a", 2, 1, "SMALL") + &workload("b", 1, 2, "LARGE, -tp, '2'");
    let report = explained(&user, "k.yaml", &file, "-g 4xl40s");
    assert_eq!(
        (placed(&report), &report["starts"]),
        (["a", "a #2", "b", "b"].map(|it| vec![it]).into(), &true.into())
    );

    let report = user.json("explain k.yaml -g 3xl40s");
    assert_eq!(servers(&report).iter().map(|it| it.2).collect::<Vec<_>>(), [true, true, false]);
    assert!(warning_codes(&report).contains(&"no-gpu-left"));
}

#[test]
fn too_few_gpus_and_a_bare_number_are_mended_in_the_manifest() {
    let user = user();
    for (gpus, args, change) in
        [(1, "LARGE, -tp, '2'", "nvidia.com/gpu: 2"), (2, "LARGE, -tp, 2", "\"2\"")]
    {
        let report = explained(&user, "k.yaml", &workload("a", 1, gpus, args), "-g 4xl40s");
        assert_eq!(report["rigs"][0]["corrections"][0]["changes"][0]["corrected"], change);
        corrected(&user, &report, "explain k.yaml -g 4xl40s");
    }
}

#[test]
fn any_kind_is_read_with_its_variables_and_config_maps() {
    let file = "\
kind: List
items:
- kind: ConfigMap
  metadata: {name: settings}
  data:
    MODEL: SMALL
    server.yaml: |
      enforce-eager: true
      max-model-len: 99999
- kind: CronJob
  metadata: {name: nightly, annotations: {note: '{{ $labels.x }}'}}
  spec: {jobTemplate: {spec: {template: {spec: {
    volumes: [{name: v, configMap: {name: settings}}],
    containers: [{name: proxy, image: envoy}, {
      name: llm, image: mine, command: [vllm, serve], args: [$(MODEL), --config, /etc/x/server.yaml],
      envFrom: [{configMapRef: {name: settings}}], volumeMounts: [{name: v, mountPath: /etc/x}],
      resources: {limits: {nvidia.com/gpu: 1}}}]}}}}}
";
    let user = user();
    let report = explained(&user, "k.yaml", file, "-g l40s");
    assert_eq!(servers(&report), [("nightly/llm", 99999, false)]);
    // The model's config gives it 40,960 positions.
    assert_eq!(servers(&corrected(&user, &report, "explain k.yaml -g l40s"))[0].1, 40960);
}

#[test]
fn the_pods_of_a_server_that_spans_nodes_count_as_one() {
    let (user, file) = (user(), workload("a", 2, 2, "LARGE, -tp, '4', --nnodes, '2'"));
    let report = explained(&user, "k.yaml", &file, "-g 4xl40s");
    assert_eq!(placed(&report), [["a"]; 4]);
    assert_eq!([&report["starts"], &report["certain"]], [true, false]);
}
