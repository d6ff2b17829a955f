defaults:
  - _self_
  - task: null
  - override hydra/help: evaluate
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

run: ???
out: null
overwrite: false
device: cpu  # or cuda, cuda:1, mps
trust: []  # modules outside ggae that the run may import

hydra:
  job:
    name: ggae
  output_subdir: null
  run:
    dir: .
