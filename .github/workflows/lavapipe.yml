# Runs GPU tests without a GPU, on Mesa's software Vulkan driver.
# To use it in your own project, copy it and change the two lines marked "yours".
name: lavapipe

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    # A fixed image fixes the Mesa series too; a Mesa update can change results.
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install lavapipe and the validation layer
        run: |
          sudo apt-get update
          sudo apt-get install -y libvulkan1 mesa-vulkan-drivers vulkan-validationlayers
      - name: Install the project
        run: pip install --editable '.[dev]' # yours
      # With --gpu, a missing driver is an error rather than a run of skips.
      - name: Test
        run: pytest --gpu software --gpu-validate # yours
