//! The flags of `llama-server` and `llama-cli` (`common/arg.cpp`), with those of older builds.
//!
//! Each list is a string of spellings, separated by spaces.

/// A flag that bears on memory, and the environment variable that it replaces.
#[derive(Clone, Copy)]
pub(super) struct KnownFlag {
    pub spellings: &'static str,
    /// Without its `LLAMA_ARG_`.
    pub variable: &'static str,
}

const fn flag(spellings: &'static str, variable: &'static str) -> KnownFlag {
    KnownFlag { spellings, variable }
}

pub(super) const MODEL: KnownFlag = flag("-m --model", "MODEL");
pub(super) const MODEL_URL: KnownFlag = flag("-mu --model-url", "MODEL_URL");
pub(super) const HF_REPO: KnownFlag = flag("-hf -hfr --hf-repo", "HF_REPO");
pub(super) const HF_FILE: KnownFlag = flag("-hff --hf-file", "HF_FILE");
pub(super) const MMPROJ: KnownFlag = flag("-mm --mmproj -mmu --mmproj-url", "MMPROJ");
pub(super) const MMPROJ_AUTO: KnownFlag =
    flag("--mmproj-auto --no-mmproj --no-mmproj-auto", "MMPROJ_AUTO");
pub(super) const MMPROJ_OFFLOAD: KnownFlag =
    flag("--mmproj-offload --no-mmproj-offload", "MMPROJ_OFFLOAD");
pub(super) const CONTEXT: KnownFlag = flag("-c --ctx-size", "CTX_SIZE");
pub(super) const CONTEXT_PER_SLOT: KnownFlag = flag("--kv-unified-per-slot", "KV_UNIFIED_PER_SLOT");
pub(super) const PARALLEL: KnownFlag = flag("-np --parallel", "N_PARALLEL");
pub(super) const KV_UNIFIED: KnownFlag =
    flag("-kvu --kv-unified -no-kvu --no-kv-unified", "KV_UNIFIED");
pub(super) const KV_OFFLOAD: KnownFlag =
    flag("-kvo --kv-offload -nkvo --no-kv-offload", "KV_OFFLOAD");
pub(super) const SWA_FULL: KnownFlag = flag("--swa-full", "SWA_FULL");
pub(super) const BATCH: KnownFlag = flag("-b --batch-size", "BATCH");
pub(super) const UBATCH: KnownFlag = flag("-ub --ubatch-size", "UBATCH");
pub(super) const FLASH_ATTN: KnownFlag = flag("-fa --flash-attn", "FLASH_ATTN");
pub(super) const CACHE_TYPE_K: KnownFlag = flag("-ctk --cache-type-k", "CACHE_TYPE_K");
pub(super) const CACHE_TYPE_V: KnownFlag = flag("-ctv --cache-type-v", "CACHE_TYPE_V");
pub(super) const GPU_LAYERS: KnownFlag = flag("-ngl --gpu-layers --n-gpu-layers", "N_GPU_LAYERS");
pub(super) const CPU_MOE: KnownFlag = flag("-cmoe --cpu-moe", "CPU_MOE");
pub(super) const N_CPU_MOE: KnownFlag = flag("-ncmoe --n-cpu-moe", "N_CPU_MOE");
pub(super) const N_CPU_FFN: KnownFlag = flag("-ncffn --n-cpu-ffn", "N_CPU_FFN");
pub(super) const OVERRIDE_TENSOR: KnownFlag = flag("-ot --override-tensor", "OVERRIDE_TENSOR");
pub(super) const TENSOR_SPLIT: KnownFlag = flag("-ts --tensor-split", "TENSOR_SPLIT");
pub(super) const SPLIT_MODE: KnownFlag = flag("-sm --split-mode", "SPLIT_MODE");
pub(super) const MAIN_GPU: KnownFlag = flag("-mg --main-gpu", "MAIN_GPU");
pub(super) const DEVICE: KnownFlag = flag("-dev --device", "DEVICE");
pub(super) const FIT: KnownFlag = flag("-fit --fit", "FIT");
pub(super) const FIT_TARGET: KnownFlag = flag("-fitt --fit-target", "FIT_TARGET");
pub(super) const ROPE_SCALE: KnownFlag = flag("--rope-scale", "ROPE_SCALE");
pub(super) const ROPE_FREQ_SCALE: KnownFlag = flag("--rope-freq-scale", "ROPE_FREQ_SCALE");
pub(super) const FIT_CTX: KnownFlag = flag("-fitc --fit-ctx", "FIT_CTX");
pub(super) const DRAFT_MODEL: KnownFlag =
    flag("-md --model-draft --spec-draft-model", "SPEC_DRAFT_MODEL");
pub(super) const DRAFT_REPO: KnownFlag =
    flag("-hfd -hfrd --hf-repo-draft --spec-draft-hf", "SPEC_DRAFT_HF_REPO");
pub(super) const SPEC_TYPE: KnownFlag = flag("--spec-type", "SPEC_TYPE");

/// Flags that change the memory in ways that are not modelled, and what is sized in their place.
pub(super) const UNMODELLED: &[(KnownFlag, &str)] = &[
    (flag("--lora --lora-scaled", ""), "the adapter is not counted"),
    (flag("--rpc", "RPC"), "the other machines' GPUs are not counted"),
    (flag("--override-kv", ""), "the file's own metadata is used"),
    (
        flag("--moe-cache-mib --moe-cache-cpu-share", "MOE_CACHE_MIB"),
        "the cache of experts is not counted",
    ),
    (flag("--no-op-offload", ""), "the compute buffer is sized for copies of the weights in RAM"),
    (
        flag("--image-min-tokens --image-max-tokens", "IMAGE_MAX_TOKENS"),
        "the projector's default image size is used",
    ),
    (
        flag(
            "-dr --docker-repo --ple --shard -mv --model-vocoder -hfv -hfrv --hf-repo-v -hffv --hf-file-v",
            "DOCKER_REPO",
        ),
        "that file is not read",
    ),
    (
        flag("--models-dir --models-preset", "MODELS_DIR"),
        "one model is sized, and not all that the router loads",
    ),
    (
        flag(
            "-ctkd --cache-type-k-draft --spec-draft-type-k -ctvd --cache-type-v-draft --spec-draft-type-v -cd --ctx-size-draft --spec-draft-n-ubatch",
            "SPEC_DRAFT_CACHE_TYPE_K",
        ),
        "the draft is sized with an F16 cache and the model's context",
    ),
    (
        flag(
            "-devd --device-draft --spec-draft-device -otd --override-tensor-draft --spec-draft-override-tensor -cmoed --cpu-moe-draft --spec-draft-cpu-moe -ncmoed --n-cpu-moe-draft --spec-draft-n-cpu-moe --spec-draft-ncmoe",
            "SPEC_DRAFT_CPU_MOE",
        ),
        "the draft is sized whole on the model's GPUs",
    ),
];
/// It is unmodelled unless it offloads the whole draft, as it nearly always does.
pub(super) const DRAFT_GPU_LAYERS: KnownFlag =
    flag("-ngld --gpu-layers-draft --n-gpu-layers-draft --spec-draft-ngl", "N_GPU_LAYERS_DRAFT");

/// Flags of older builds that build 12651 rejects, and what it takes instead.
pub(super) const REMOVED: &[(&str, &str)] = &[
    ("--mlock --mmap --no-mmap -dio --direct-io -ndio --no-direct-io", "use --load-mode"),
    ("--draft --draft-n --draft-max", "use --spec-draft-n-max"),
    ("--draft-min --draft-n-min", "use --spec-draft-n-min"),
    (
        "--spec-ngram-size-n --spec-ngram-size-m --spec-ngram-min-hits",
        "use the flag of the n-gram method",
    ),
    ("-cpent --checkpoint-every-n-tokens", "use --checkpoint-min-step"),
    (
        "-dt --defrag-thold -cnv --conversation -no-cnv --no-conversation -i --interactive -if \
         --interactive-first -ins --instruct -cml --chatml --in-prefix --in-suffix --in-prefix-bos \
         --prompt-cache --prompt-cache-all --prompt-cache-ro --memory-f32 --no-penalize-nl --penalize-nl \
         --tfs -gan --grp-attn-n -gaw --grp-attn-w --log-format",
        "leave it out",
    ),
];

/// Flags that only print something, so that the command starts no model.
pub(super) const INFORMATIONAL: &str =
    "-h --help --usage --version --license -cl --cache-list --completion-bash --list-devices";

/// Flags that do not bear on the memory of the GPUs.
pub(super) const HARMLESS: &str = "\
    --server-base --verbose-prompt --display-prompt --no-display-prompt -co --color -t \
    --threads -tb --threads-batch -C --cpu-mask -Cr --cpu-range --cpu-strict --prio --poll -Cb \
    --cpu-mask-batch -Crb --cpu-range-batch --cpu-strict-batch --prio-batch --poll-batch -lcs \
    --lookup-cache-static -lcd --lookup-cache-dynamic -n --predict --n-predict --keep -ctxcp \
    --ctx-checkpoints --swa-checkpoints -cms --checkpoint-min-step -cram --cache-ram \
    --cache-idle-slots --no-cache-idle-slots --context-shift --no-context-shift -p --prompt \
    -sys --system-prompt --perf --no-perf --show-timings --no-show-timings -f --file -sysf \
    --system-prompt-file -bf --binary-file -e --escape --no-escape -r --reverse-prompt -sp \
    --special -st --single-turn -mli --multiline-input --warmup --no-warmup --spm-infill \
    --samplers -s --seed --sampler-seq --sampling-seq --ignore-eos --temp --temperature \
    --top-k --top-p --min-p --top-nsigma --top-n-sigma --xtc-probability --xtc-threshold \
    --typical --typical-p --repeat-last-n --repeat-penalty --presence-penalty \
    --frequency-penalty --dry-multiplier --dry-base --dry-allowed-length --dry-penalty-last-n \
    --dry-sequence-breaker --adaptive-target --adaptive-decay --dynatemp-range --dynatemp-exp \
    --mirostat --mirostat-lr --mirostat-ent -l --logit-bias --grammar --grammar-file -j \
    --json-schema -jf --json-schema-file -bs --backend-sampling --pooling --rope-scaling \
    --rope-freq-base --yarn-orig-ctx --yarn-ext-factor \
    --yarn-attn-factor --yarn-beta-slow --yarn-beta-fast --repack -nr --no-repack --no-host \
    -cb --cont-batching -nocb --no-cont-batching --image --audio --video \
    --mtmd-batch-max-tokens --video-fps --video-timestamp-interval --video-ffmpeg-dir -lm \
    --load-mode -lzm --lazy-mode --numa --check-tensors --op-offload --control-vector \
    --control-vector-scaled --control-vector-layer-range -a --alias --tags -hft --hf-token -o \
    --output --output-file --embd-normalize --host --port --reuse-port --path --cors-origins \
    --cors-methods --cors-headers --cors-credentials --no-cors-credentials --api-prefix \
    --ui-config --webui-config --ui-config-file --webui-config-file --ui-mcp-proxy \
    --webui-mcp-proxy --no-ui-mcp-proxy --no-webui-mcp-proxy --ui-mcp-proxy-allow-private-urls \
    --tools --tools-runtime --allow-unauthenticated-tools --mcp-servers-config \
    --mcp-servers-json -ag --agent -no-ag --no-agent --ui --webui --no-ui --no-webui --connect \
    --connect-code --embedding --embeddings --rerank --reranking --api-key --api-key-file \
    --ssl-key-file --ssl-cert-file --chat-template-kwargs -to --timeout --sse-ping-interval \
    --threads-http --cache-prompt --no-cache-prompt --cache-reuse --metrics --props --slots \
    --no-slots --slot-save-path --media-path --media-allow-private-urls --models-max \
    --models-memory-margin --models-autoload --no-models-autoload --jinja --no-jinja \
    --reasoning-format -rea --reasoning --reasoning-effort --reasoning-budget \
    --reasoning-budget-message --reasoning-preserve --no-reasoning-preserve --chat-template \
    --chat-template-file --skip-chat-parsing --no-skip-chat-parsing --prefill-assistant \
    --no-prefill-assistant -sps --slot-prompt-similarity --lora-init-without-apply \
    --sleep-idle-seconds --simple-io --log-disable --log-file --log-jsonl --no-log-jsonl \
    --log-prompts-dir --log-colors -v --verbose --log-verbose --offline -lv --verbosity \
    --log-verbosity --log-prefix --no-log-prefix --log-timestamps --no-log-timestamps \
    --spec-draft-threads -td --threads-draft --spec-draft-threads-batch -tbd \
    --threads-batch-draft --spec-draft-cpu-mask -Cd --cpu-mask-draft --spec-draft-cpu-range \
    -Crd --cpu-range-draft --spec-draft-cpu-strict --cpu-strict-draft --spec-draft-prio \
    --prio-draft --spec-draft-poll --poll-draft --spec-draft-cpu-mask-batch -Cbd \
    --cpu-mask-batch-draft --spec-draft-cpu-strict-batch --cpu-strict-batch-draft \
    --spec-draft-prio-batch --prio-batch-draft --spec-draft-poll-batch --poll-batch-draft \
    --spec-draft-n-max --spec-draft-n-min --spec-synth-len --spec-synth-rates \
    --spec-draft-p-split --draft-p-split --spec-draft-p-min --draft-p-min \
    --spec-draft-backend-sampling --no-spec-draft-backend-sampling --spec-draft-sampling \
    --spec-ngram-mod-n-min --spec-ngram-mod-n-max --spec-ngram-mod-n-match \
    --spec-ngram-simple-size-n --spec-ngram-simple-size-m --spec-ngram-simple-min-hits \
    --spec-ngram-map-k-size-n --spec-ngram-map-k-size-m --spec-ngram-map-k-min-hits \
    --spec-ngram-map-k4v-size-n --spec-ngram-map-k4v-size-m --spec-ngram-map-k4v-min-hits \
    --tts-lang --tts-voice --spec-default";
