# Asks the newest release of each engine, and shows how its answers differ from the project's tables and fixtures.
# A job fails if they do, and its patch is the start of following that release.
name: Engines
on:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:
permissions:
  contents: read
defaults:
  run:
    shell: bash
jobs:
  ask:
    strategy:
      fail-fast: false
      matrix:
        engine: [transformers, llama_cpp, ollama, mlx, vllm, sglang]
    runs-on: ubuntu-latest
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v7
      - name: Install the tools
        run: |
          rustup update stable --no-self-update && rustup default stable
          pipx install uv
          curl -fsSL https://conda.anaconda.org/conda-forge/linux-64/micromamba-2.0.5-0.tar.bz2 | tar -xj -C "$RUNNER_TEMP" bin/micromamba
          echo "$RUNNER_TEMP/bin" >> "$GITHUB_PATH"
      - run: scripts/engines/update --newest "$RUNNER_TEMP/engines" ${{ matrix.engine }}
      - name: Show the difference
        if: ${{ !cancelled() }}
        run: |
          git diff > "$RUNNER_TEMP/${{ matrix.engine }}.patch"
          git diff --stat | sed 's/^/    /' >> "$GITHUB_STEP_SUMMARY"
          git diff --exit-code --unified=0 --word-diff
      - name: Name what must be mended
        if: ${{ failure() }}
        run: cargo test --locked --no-fail-fast
      - uses: actions/upload-artifact@v7
        if: ${{ failure() }}
        with:
          name: ${{ matrix.engine }}
          path: ${{ runner.temp }}/${{ matrix.engine }}.patch
