rules:
  - match: Gpu
    limits: [kernel_count == 1, gpu_time < 1ms]
  - match: "Cpu/*"
    limits: [real_time < 1s]
