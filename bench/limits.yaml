# Limits for the sample benchmarks. Those on counts and bytes stand in their code.
rules:
  # On any GPU: loose enough for the slowest supported one, so they catch only disasters.
  - match: "*"
    limits:
      - gpu_time <= 100ms
  - match: "Spin/*"
    ignore: [instructions]  # A kernel that waits runs more of them at a higher clock.
  - match: "Spin/us:100"
    limits:
      - gpu_time >= 95us
      - gpu_time <= 115us

  # On an H100: with room for its slower PCIe models.
  - match: "Spin/us:10"
    gpu: "*H100*"
    limits:
      - gpu_time >= 10us
      - gpu_time <= 11.2us
  - match: "VectorAdd/1048576"
    gpu: "*H100*"
    limits:
      - gpu_time <= 10us
  - match: "VectorAdd/67108864"
    gpu: "*H100*"
    limits:
      - gpu_time <= 550us
      - bandwidth_pct >= 60%
  - match: "Saxpy/*"
    gpu: "*H100*"
    limits:
      - bandwidth_pct >= 60%
  - match: "Reduction/*"
    gpu: "*H100*"
    limits:
      - bandwidth_pct >= 50%
  - match: "Transpose/tiled/*"
    gpu: "*H100*"
    limits:
      - bandwidth_pct >= 50%
  - match: "Matmul/1024"
    gpu: "*H100*"
    limits:
      - kernel_time[*matmul*] <= 500us
  - match: "Graph"
    gpu: "*H100*"
    limits:
      - gpu_time <= 30us
