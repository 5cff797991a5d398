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

gpu-measure:
  extends: .gpu-gate
  parallel: 2
  script:
    # Unless the pipeline is detached, HEAD is the request merged into its target, the first parent.
    - if [ "$CI_MERGE_REQUEST_EVENT_TYPE" = detached ]; then base=$CI_MERGE_REQUEST_DIFF_BASE_SHA; else base=HEAD^1; fi
    - ci/gate measure "$base" "${CI_NODE_INDEX:-1}" "$SHARDS" $PROGRAMS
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
