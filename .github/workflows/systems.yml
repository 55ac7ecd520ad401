# This project's own tests on Linux, Windows and macOS. For a workflow to copy, see lavapipe.yml.
name: systems

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, python: "3.14" }
          - { os: ubuntu-24.04-arm, python: "3.13" }
          - { os: windows-2025, python: "3.11" }
          - { os: macos-26, python: "3.12" }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - name: Install lavapipe
        if: runner.os != 'Windows'
        run: ci/install-packages lavapipe
      - name: Install lavapipe on Windows
        if: runner.os == 'Windows'
        # The loader ignores its variables in an elevated process, so the driver goes into the registry.
        run: |
          C:\msys64\usr\bin\pacman.exe -Sy --noconfirm mingw-w64-ucrt-x86_64-mesa mingw-w64-ucrt-x86_64-vulkan-loader
          Copy-Item C:\msys64\ucrt64\bin\vulkan-1.dll C:\Windows\System32
          $manifest = @(Get-ChildItem C:\msys64\ucrt64 -Recurse -Filter lvp_icd*.json)[0].FullName
          reg add HKLM\SOFTWARE\Khronos\Vulkan\Drivers /v $manifest /t REG_DWORD /d 0 /f
          Add-Content $env:GITHUB_PATH C:\msys64\ucrt64\bin
          Add-Content $env:GITHUB_ENV "PYTHON=$env:pythonLocation\python.exe"
      # With --gpu, a missing driver is an error rather than a run of skips.
      - name: Test everything
        if: runner.os == 'Linux'
        run: ci/pytest -n 2 --dist worksteal --gpu software
      - name: Test the quick tier and what differs between systems
        if: runner.os != 'Linux'
        run: ci/pytest -n 2 --dist worksteal --gpu software "@ci/portable-tests.txt"
