# One graph-level run on every GPU of the machine, or on trainer.devices CPU processes.
accelerator: auto
devices: auto
precision: 32-true
strategy: ddp_find_unused_parameters_true
