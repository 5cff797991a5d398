# For `kernelgate code`, which needs no GPU.
rules:
  - match: "samples::*"
    limits:
      - kernel_local_bytes == 0
      - code_fp64 == 0
