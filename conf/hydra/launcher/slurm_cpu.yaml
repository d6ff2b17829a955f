defaults:
  - stacked_slurm

cpus_per_task: 2
mem_gb: 8
timeout_min: 240
