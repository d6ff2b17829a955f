# Use with trainer=a100.
defaults:
  - stacked_slurm

gres: gpu:a100:1
cpus_per_task: 8
mem_gb: 64
timeout_min: 720
