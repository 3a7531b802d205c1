name: CI

on:
  push:
    branches: [main]
  pull_request:
  # A new Rust can break the build without a commit.
  schedule:
    - cron: "0 5 * * 1"

permissions:
  contents: read

jobs:
  test:
    name: Rust ${{ matrix.rust }}
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        rust: ["1.95", stable, beta]
    env:
      RUSTUP_TOOLCHAIN: ${{ matrix.rust }}
    steps:
      - uses: actions/checkout@v5
      - name: Make room for the drivers and the other toolchains
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet /opt/ghc
      - name: Install Rust
        run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run

  # The job above emulates these systems, or only compiles for them.
  native:
    name: ${{ matrix.name }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        include:
          - name: Windows
            runner: windows-2025
            install: choco upgrade llvm --yes --no-progress
          - name: macOS
            runner: macos-15
            install: brew install llvm
          - name: AArch64 Linux
            runner: ubuntu-24.04-arm
            install: sudo apt-get update && sudo apt-get install --yes spirv-tools
    env:
      RUSTUP_TOOLCHAIN: stable
      # These runners have no GPU and no software drivers, which the tests would otherwise demand.
      CI: "false"
      SYCL_TEST_REQUIRE: cpu,host
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - name: Install Rust
        run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - name: Install LLVM or the validator
        run: ${{ matrix.install }}
      - run: cargo install --locked --debug --path cargo-sycl
      - run: cargo-sycl sycl doctor
      - name: A new project, in a folder with a space
        run: |
          cd "$RUNNER_TEMP"
          cargo sycl new "my app" --name app
          cd "my app"
          cargo sycl run
      - run: cargo fetch
      - run: cargo test --no-fail-fast -p sycl-compiler -p cargo-sycl -p sycl-core -p sycl-hal -p sycl-backend-host -p sycl-backend-cpu
      - run: cargo-sycl sycl test --no-fail-fast -p sycl-tests -p sycl-crate-tests -p sycl-random-kernels
      - run: cargo-sycl sycl test --release -p sycl-random-kernels
