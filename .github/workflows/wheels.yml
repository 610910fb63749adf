# Builds the sdist, and from it a tested wheel for each platform and Python. Nothing is published:
# the files are the run's artifacts. pyproject.toml has cibuildwheel's settings.
name: Wheels

on:
  push:
    tags: ["v*"]
  pull_request:
    paths: [.github/workflows/wheels.yml, CMakeLists.txt, pyproject.toml]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  sdist:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: make check-sdist
      - uses: actions/upload-artifact@v6
        with:
          name: sdist
          path: build/sdist/*.tar.gz
          if-no-files-found: error

  wheels:
    needs: sdist
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 180
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/download-artifact@v6
        with:
          name: sdist
      - run: tar --extract --gzip --strip-components=1 --file gramian-*.tar.gz
      - uses: actions/setup-python@v6
        with:
          python-version: "3.14"
      - run: python -m pip install --group release
      - run: python -m cibuildwheel --archs native --output-dir wheelhouse
      - uses: actions/upload-artifact@v6
        with:
          name: wheels-${{ matrix.runner }}
          path: wheelhouse/*.whl
          if-no-files-found: error
