# One array task for each group of jobs. Takes every key of Hydra's submitit_slurm.
defaults:
  - submitit_slurm

_target_: hydra_plugins.ggae_plugins.stacked_slurm.StackedSlurmLauncher
max_num_timeout: 20
