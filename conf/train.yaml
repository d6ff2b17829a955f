# Later entries win, and the command line wins over all of them.
defaults:
  - _self_
  - dataset: sbm
  - split: random
  - divergence: tsallis
  - trainer: cpu
  - logger: wandb
  - callbacks: null
  - encoder: null
  - decoder: null
  - model: ggva
  - optional tuned: ${model}_${dataset}
  - arm: null
  - ablation: null
  - experiment: null
  - override hydra/sweeper: resumable
  - override hydra/launcher: stacked
  - override hydra/help: train
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

q: 0.8
c: 100
warmup: 0
seed: 0
prepare: false
callbacks: {}

hydra:
  job:
    name: ggae
  output_subdir: null  # a run writes .hydra/ itself, whichever launcher starts it
  run:
    dir: outputs/${now:%Y-%m-%d_%H-%M-%S_%f}
  sweep:
    dir: multirun/${now:%Y-%m-%d_%H-%M-%S}
