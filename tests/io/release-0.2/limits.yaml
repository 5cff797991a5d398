rules:
  - match: Add/*
    limits: [gpu_time <= 6us]
    tolerance: 5%
    compare: ["kernel_time[add]"]
  - match: Tuned
    ignore: [host_time]
