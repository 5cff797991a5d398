# Include this from .gitlab-ci.yml, and copy ci/gate to ci/. The runners need kernelgate on PATH.
.gpu-gate:
  tags: [gpu]  # One runner to a GPU.
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
    PROGRAMS: bench/samples  # Paths in the build folder.
    GATE_LIMITS: bench/limits.yaml
    SHARDS: "2"  # As many as in `parallel`.

gpu-code:
  extends: .gpu-gate
  tags: []  # Any runner with the CUDA Toolkit; it needs no GPU.
  script:
    - ci/gate code "${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}" $PROGRAMS

gpu-measure:
  extends: .gpu-gate
  needs: [gpu-code]
  parallel: 2
  script:
    # A merged result or a train builds on the target's SHA. A detached pipeline has none.
    - ci/gate measure "${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}" "${CI_NODE_INDEX:-1}" "$SHARDS" $PROGRAMS
  artifacts:
    paths: [gate/results]

gpu-report:
  extends: .gpu-gate
  needs: [gpu-measure]
  script:
    - ci/gate report "$SHARDS"
  artifacts:
    when: always
    expose_as: GPU gate
    paths: [gate/reports/report.html, gate/reports/summary.md]
    reports:
      junit: gate/reports/junit.xml
