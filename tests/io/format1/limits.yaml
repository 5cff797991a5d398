rules:
  - match: "Transpose/*"
    gpu: "*H100*"
    tolerance: 5%
    compare: [host_time, dram_bytes]
    limits:
      - kernel_time[*naive*] <= 400us
      - store_efficiency_pct >= 90%
  - match: Pipeline
    tolerance: 100us
    ignore: [instructions]
