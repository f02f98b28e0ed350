name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    # Debian, because Ubuntu packages Chromium only as a snap. --init reaps what the tests kill.
    container:
      image: python:3.11-bookworm
      options: --init
    env:
      # The tests that read ../shared are listed as skipped. Any other missing part still fails.
      TEST_WITHOUT_SHARED: "true"
    steps:
      - uses: actions/checkout@v4
      - run: bash .ci/run

  images:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        target: [api, worker-cpu, worker-gpu]
    env:
      TARGET: ${{ matrix.target }}
      TORCH_CPU_INDEX: ${{ vars.TORCH_CPU_INDEX }}
    steps:
      - uses: actions/checkout@v4
      - run: docker build -f docker/Dockerfile --target "$TARGET" --build-arg TORCH_CPU_INDEX -t image .
      - run: docker run --rm image labelsieve migrate
      - if: matrix.target != 'api'
        run: docker run --rm image python -c "import torch"
