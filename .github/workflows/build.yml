name: Source build

on:
  workflow_dispatch:
    inputs:
      env:
        description: Envs joined by commas
        default: cpu,disk-cache
        required: true
      source:
        description: A git URL; empty for TensorFlow's own repository
      ref:
        description: A branch, tag or commit; empty for the pinned release
      runner:
        description: A label of the self-hosted runner, which needs Docker
        default: linux
        required: true

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    runs-on: [self-hosted, "${{ inputs.runner }}"]
    timeout-minutes: 1440
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: python -m pip install .
      - run: tfconform build "$BUILD_ENV"
        env:
          BUILD_ENV: ${{ inputs.env }}
          TFCONFORM_SOURCE: ${{ inputs.source }}
          TFCONFORM_REF: ${{ inputs.ref }}
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: build
          path: tfconform-out
