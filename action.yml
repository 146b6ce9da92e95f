name: vram-fit check
description: Check the hardware claims and table of a model card.
inputs:
  paths:
    description: Folders, cards or Hub ids, one on each line.
    default: .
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
        CHECK_STRICT: ${{ inputs.strict }}
        CHECK_TOKEN: ${{ inputs.token }}
      run: |
        arguments=(check)
        case "$CHECK_STRICT" in
          true | True | TRUE) arguments+=(--strict) ;;
          false | False | FALSE) ;;
          *) echo "strict must be true or false" >&2; exit 2 ;;
        esac
        arguments+=(--)
        while read -r path; do
          if [ -n "${path%$'\r'}" ]; then arguments+=("${path%$'\r'}"); fi
        done <<< "$CHECK_PATHS"
        HF_TOKEN="${CHECK_TOKEN:-${HF_TOKEN:-}}" "$RUNNER_TEMP/vram-fit/bin/vram-fit" "${arguments[@]}"
