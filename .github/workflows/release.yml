name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  checks:
    runs-on: ubuntu-24.04
    # The tests check what particular compilers and drivers do, and Debian 12's are the ones that they have passed with.
    container:
      image: rust:1.95-bookworm
      # Tests kill processes, which an init must reap. Postgres and Chromium need more than 64 MB of /dev/shm.
      options: --init --shm-size 1g
    steps:
      - uses: actions/checkout@v4
      # The checkout belongs to the runner's user, and the container runs as root.
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run
      - run: cargo package --workspace --exclude gemmcrowd-server --locked
      - run: scripts/smoke-python
      - run: scripts/clblast-conformance

  archive:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu.2.17, system: linux }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu.2.17, system: linux }
          - { runner: macos-15, target: aarch64-apple-darwin, system: macos }
          - { runner: macos-15-intel, target: x86_64-apple-darwin, system: macos }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc, system: windows }
          - { runner: ubuntu-24.04, target: aarch64-linux-android, system: android }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
      # So that Windows needs no runtime library beside the program.
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
    steps:
      - uses: actions/checkout@v4
      - run: rustup default 1.95 && rustup target add "${TARGET%%.*}"

      - if: matrix.system == 'linux'
        run: |
          python3 -m venv "$RUNNER_TEMP/zig"
          "$RUNNER_TEMP/zig/bin/pip" install cargo-zigbuild==0.24.1 ziglang==0.17.1
          echo "$RUNNER_TEMP/zig/bin" >>"$GITHUB_PATH"
          sudo apt-get update
          sudo apt-get install -y ocl-icd-opencl-dev pkg-config pocl-opencl-icd postgresql
      - if: matrix.system == 'windows'
        name: Get OpenCL.lib, which the C library links against
        run: |
          vcpkg install opencl:x64-windows
          cp "$VCPKG_INSTALLATION_ROOT/installed/x64-windows/lib/OpenCL.lib" \
            "$(rustc --print target-libdir --target "$TARGET")"
      - if: matrix.system == 'android'
        run: |
          tools=$ANDROID_NDK_LATEST_HOME/toolchains/llvm/prebuilt/linux-x86_64/bin
          {
            echo "CARGO_TARGET_AARCH64_LINUX_ANDROID_LINKER=$tools/aarch64-linux-android24-clang"
            echo "CC_aarch64_linux_android=$tools/aarch64-linux-android24-clang"
            echo "AR_aarch64_linux_android=$tools/llvm-ar"
          } >>"$GITHUB_ENV"

      - run: echo "ARCHIVE=$(scripts/archive "$TARGET")" >>"$GITHUB_ENV" && compgen -G 'dist/gemmcrowd-*'

      - if: matrix.system == 'linux'
        name: Tune, upload and rank; then start on glibc 2.17
        run: |
          scripts/smoke "$ARCHIVE"
          docker run --rm --volume "$PWD:/source:ro" centos:7 /source/scripts/smoke "/source/$ARCHIVE" --no-device
      - if: matrix.system == 'macos' || matrix.system == 'windows'
        name: Start without a device, which these runners lack
        run: scripts/smoke "$ARCHIVE" --no-device
      - if: matrix.system == 'android'
        name: Start in Termux
        run: |
          docker run --rm --privileged tonistiigi/binfmt --install arm64
          mkdir unpacked && tar -xzf "$ARCHIVE" --strip-components=1 -C unpacked
          docker run --rm --privileged --platform linux/arm64 --volume "$PWD/unpacked:/unpacked:ro" \
            termux/termux-docker:aarch64 /unpacked/gemmcrowd --version

      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist/*
          if-no-files-found: error

  publish:
    if: github.ref_type == 'tag'
    needs: [checks, archive]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: |
          sha256sum gemmcrowd-* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --generate-notes gemmcrowd-* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
