# Copy this to .github/workflows/, and ci/gate to ci/. The runners need kernelgate on PATH.
# A self-hosted runner executes the pull request's code: require approval for forks.
name: GPU gate
on: pull_request
permissions:
  contents: read
env:
  PROGRAMS: bench/samples  # Paths in the build folder.
  GATE_LIMITS: bench/limits.yaml
  SHARDS: 2  # As many as in the matrix.

jobs:
  code:
    runs-on: [self-hosted, linux]  # Any runner with the CUDA Toolkit; it needs no GPU.
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - run: |
          read -ra programs <<<"$PROGRAMS"
          ci/gate code HEAD^1 "${programs[@]}"

  measure:
    needs: code
    runs-on: [self-hosted, linux]  # Add the label of your GPU runners, one to a GPU.
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2]
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - env:
          SHARD: ${{ matrix.shard }}
        run: |
          read -ra programs <<<"$PROGRAMS"
          # HEAD is the pull request merged into its target, which is the first parent.
          ci/gate measure HEAD^1 "$SHARD" "$SHARDS" "${programs[@]}"
      - uses: actions/upload-artifact@v4
        with:
          name: results-${{ matrix.shard }}
          path: gate/results

  report:
    needs: measure
    if: ${{ !cancelled() && needs.measure.result != 'skipped' }}
    runs-on: [self-hosted, linux]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          pattern: results-*
          path: gate/results
          merge-multiple: true
      - run: ci/gate report "$SHARDS"
      - if: ${{ !cancelled() && hashFiles('gate/reports/summary.md') != '' }}
        run: cat gate/reports/summary.md >>"$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: reports
          path: gate/reports
