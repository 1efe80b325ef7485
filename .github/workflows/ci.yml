name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    container:
      image: rust:1.95-bookworm
      # The test of a full disk mounts a tmpfs.
      options: --init --cap-add SYS_ADMIN --security-opt apparmor=unconfined
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
          # scripts/check-release reads the released commit.
          fetch-depth: 0
      # The container's root does not own the checkout.
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: rustup component add clippy rustfmt
      - run: .ci/run
