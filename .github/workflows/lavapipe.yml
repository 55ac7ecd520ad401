# Runs GPU tests without a GPU, on Mesa's software Vulkan driver, and fails a pull request whose shaders do more work.
# To use it in your own project, copy it and change the lines marked "yours".
name: lavapipe

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  # The tests whose scores are counted. They must not choose their sizes by timing.
  SCORED: gates/compute/test_stream.py gates/compute/test_nbody.py gates/fractal gates/zoom # yours

jobs:
  test:
    # A fixed image fixes the Mesa series too; a Mesa update can change results.
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          # A pull request is checked out as a merge, whose first parent is the base branch.
          fetch-depth: 2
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
      - name: Compare the counted work with the base branch
        if: github.event_name == 'pull_request'
        run: |
          read -ra scored <<<"$SCORED"
          count() { pytest "${scored[@]}" --gpu software --gpu-count --benchmark-json "$RUNNER_TEMP/$1.json"; }
          count head
          git checkout --quiet HEAD^1
          # A test that fails on the base branch only leaves its score without a baseline.
          count base || true
          git checkout --quiet -
          if ! grep -qs '"counts"' "$RUNNER_TEMP/base.json"; then
            echo "::warning::The base branch has no counted score, so nothing was compared."
            echo "### Not compared: the base branch has no counted score" >>"$GITHUB_STEP_SUMMARY"
            exit
          fi
          set -o pipefail
          mangekyo verdict "$RUNNER_TEMP/base.json" "$RUNNER_TEMP/head.json" --gpu-regression 1% --md |
            tee -a "$GITHUB_STEP_SUMMARY"
