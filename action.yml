name: vram-fit check
description: Check the hardware claims of a model card, or that the servers of a deployment file start.
inputs:
  paths:
    description: Folders, cards, Hub ids, Compose files, Kubernetes manifests or scripts, one on each line.
    default: .
  gpu:
    description: The GPUs that the deployment files run on, such as 2xh100.
    default: ""
  reserve:
    description: What other programs hold on each of those GPUs, such as 4GiB.
    default: ""
  models:
    description: SERVER=MODEL on each line, for servers whose model is a path or a variable.
    default: ""
  strict:
    description: Also fail what is tight, or rests on an assumed figure.
    default: "false"
  token:
    description: A Hugging Face token, for gated or private models.
    default: ""
runs:
  using: composite
  steps:
    - name: Build vram-fit
      shell: bash
      run: cargo install --locked --path "$GITHUB_ACTION_PATH" --root "$RUNNER_TEMP/vram-fit"
    - name: Check
      shell: bash
      # Inputs arrive as variables, so that none is ever read as script.
      env:
        CHECK_PATHS: ${{ inputs.paths }}
        CHECK_GPU: ${{ inputs.gpu }}
        CHECK_RESERVE: ${{ inputs.reserve }}
        CHECK_MODELS: ${{ inputs.models }}
        CHECK_STRICT: ${{ inputs.strict }}
        CHECK_TOKEN: ${{ inputs.token }}
      run: |
        arguments=(check)
        case "$CHECK_STRICT" in
          true | True | TRUE) arguments+=(--strict) ;;
          false | False | FALSE) ;;
          *) echo "strict must be true or false" >&2; exit 2 ;;
        esac
        if [ -n "$CHECK_GPU" ]; then arguments+=("--gpu=$CHECK_GPU"); fi
        if [ -n "$CHECK_RESERVE" ]; then arguments+=("--reserve=$CHECK_RESERVE"); fi
        while read -r model; do
          if [ -n "${model%$'\r'}" ]; then arguments+=("--model=${model%$'\r'}"); fi
        done <<< "$CHECK_MODELS"
        arguments+=(--)
        while read -r path; do
          if [ -n "${path%$'\r'}" ]; then arguments+=("${path%$'\r'}"); fi
        done <<< "$CHECK_PATHS"
        HF_TOKEN="${CHECK_TOKEN:-${HF_TOKEN:-}}" "$RUNNER_TEMP/vram-fit/bin/vram-fit" "${arguments[@]}"
