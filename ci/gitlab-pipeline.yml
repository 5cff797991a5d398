# Include this from .gitlab-ci.yml. The runners need bash, and kernelgate on PATH.
# To waive an intended regression, give a commit's message a line such as "Gpu-Accept: Gemm/*".
.gpu-gate:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
    GIT_SUBMODULE_STRATEGY: recursive
    BUILD: make bench
  before_script:
    # A merged result or a train builds on the target's SHA. A detached pipeline has none.
    - BASE=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}
    - mapfile -t waivers < <(git log --format=%B "$BASE.." | sed -En 's/^\s*Gpu-Accept:\s*(.*\S)\s*$/--accept=\1/Ip')

gpu-code:  # Any runner with the CUDA Toolkit; it needs no GPU.
  extends: .gpu-gate
  script:
    - kernelgate code --against-ref "$BASE" --build "$BUILD" "${waivers[@]}" ./bench

gpu-measure:
  extends: .gpu-gate
  needs: [gpu-code]
  tags: [gpu]  # One runner to a GPU.
  script:
    - kernelgate run --required --against-ref "$BASE" --build "$BUILD" "${waivers[@]}" --report gate.xml --report gate.html -- ./bench
  artifacts:
    when: always
    expose_as: GPU gate
    paths: [gate.html]
    reports:
      junit: gate.xml
