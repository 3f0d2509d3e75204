name: ci

on:
  push:
    branches: ["**"]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4

      - name: Install Rust
        run: |
          rustup toolchain install 1.95.0 --profile minimal --component rust-src,rustfmt,clippy
          rustup default 1.95.0

      - name: Install micromamba
        uses: mamba-org/setup-micromamba@v2

      - name: Run every check
        run: |
          # Ubuntu restricts the user namespaces that the tests and buildah use.
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          git config --global --add safe.directory '*'
          sudo env "PATH=$PATH" "HOME=$HOME" "DEBIAN_MIRROR=${{ vars.DEBIAN_MIRROR }}" .ci/run
