name: Nightly

on:
  schedule:
    - cron: "17 15 * * *"
  workflow_dispatch:
    inputs:
      accept:
        description: Take the newest builds as good, with whatever they break
        type: boolean
        default: false

permissions:
  contents: read

concurrency: nightly

defaults:
  run:
    shell: bash

jobs:
  check:
    strategy:
      fail-fast: false
      matrix:
        include:
          - {os: ubuntu-24.04, platform: linux_x86_64}
          - {os: windows-2022, platform: win_amd64}
          - {os: macos-14, platform: macosx_arm64}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: python -m pip install nox
      - run: ci/nightly/history.sh fetch
      - run: nox -s nightly
        env:
          TFCONFORM_PLATFORM: ${{ matrix.platform }}
          TFCONFORM_ACCEPT: ${{ inputs.accept || false }}
      - name: Pack the new nights
        if: ${{ !cancelled() }}
        run: ci/nightly/history.sh pack "nights-${{ matrix.platform }}.tar"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: nights-${{ matrix.platform }}
          path: nights-*.tar
          overwrite: true

  publish:
    needs: check
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      contents: write
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: python -m pip install nox
      - run: ci/nightly/history.sh fetch
      - uses: actions/download-artifact@v4
        with:
          pattern: nights-*
          merge-multiple: true
      - run: ci/nightly/history.sh push nights-*.tar
      - name: Write the site
        # The check jobs carry the verdicts. This one fails only if there is no site.
        run: |
          nox -s nightly -- --site-only --out site || test -f site/index.html
          cat site/summary.md >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-pages-artifact@v3
        with:
          path: site
      - uses: actions/deploy-pages@v4
        id: pages
