# Copy this to .github/workflows/. The runners need kernelgate on PATH.
# A self-hosted runner executes the pull request's code: require approval for forks.
# To waive an intended regression, give a commit's message a line such as "Gpu-Accept: Gemm/*".
name: GPU gate
on: pull_request
permissions:
  contents: read
env:
  BUILD: make bench
  BASE: HEAD^1  # HEAD is the request merged into its target.

jobs:
  code:
    runs-on: [self-hosted, linux]  # Any runner with the CUDA Toolkit; it needs no GPU.
    steps:
      - uses: actions/checkout@v4
        with: {fetch-depth: 0, submodules: recursive}
      - run: |
          mapfile -t waivers < <(git log --format=%B "$BASE.." | sed -En 's/^\s*Gpu-Accept:\s*(.*\S)\s*$/--accept=\1/Ip')
          kernelgate code --against-ref "$BASE" --build "$BUILD" "${waivers[@]}" ./bench

  measure:
    needs: code
    runs-on: [self-hosted, linux]  # Add the label of your GPU runners, one to a GPU.
    steps:
      - uses: actions/checkout@v4
        with: {fetch-depth: 0, submodules: recursive}
      - run: |
          mapfile -t waivers < <(git log --format=%B "$BASE.." | sed -En 's/^\s*Gpu-Accept:\s*(.*\S)\s*$/--accept=\1/Ip')
          kernelgate run --required --against-ref "$BASE" --build "$BUILD" "${waivers[@]}" --report gate.md --report gate.html -- ./bench
      - if: ${{ !cancelled() }}
        run: cat gate.md >>"$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with: {name: report, path: gate.html}
