# Runs the tests, then builds what `make dist` makes and tries each file. It publishes nothing.
# The files for aarch64 are cross-built and inspected. Running them takes a guest: see docs/development/testing.md.
name: Test and build

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  make:
    name: make ${{ matrix.target }}
    strategy:
      fail-fast: false
      matrix:
        target: [test, test-dist]
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    container:
      image: debian:12
      # The tests load eBPF programs and make namespaces.
      options: --privileged --init
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git make
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      # With $CI set, the tests that need Pythons or tools from conda-forge would fail, not skip.
      - run: env -u CI make ${{ matrix.target }} CMAKE_FLAGS=-DPITVIPER_WERROR=ON
