name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  build:
    strategy:
      matrix:
        include:
          - { os: ubuntu-latest, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: macos-latest, target: aarch64-apple-darwin }
          - { os: macos-latest, target: x86_64-apple-darwin }
          - { os: windows-latest, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          rust-toolchain: stable
          manylinux: "2_28"
          args: --release --out dist
      # The wheel's binary, so that on Linux it runs with an old glibc too.
      - name: Pack the binary
        shell: bash
        env:
          TARGET: ${{ matrix.target }}
        run: |
          folder="vram-fit-$GITHUB_REF_NAME-$TARGET"
          mkdir "$folder" archives
          python -m zipfile --extract dist/*.whl wheel
          cp wheel/*.data/scripts/vram-fit* README.md LICENSE-* "$folder"
          chmod +x "$folder"/vram-fit*
          tar -czf "archives/$folder.tar.gz" "$folder"
          cp dist/*.whl archives
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: archives/*
  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" ./*.tar.gz ./*.whl --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
