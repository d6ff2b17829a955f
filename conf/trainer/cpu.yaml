# Arguments of lightning.Trainer. Add any other with a plus, as in +trainer.profiler=simple.
accelerator: cpu
devices: 1
precision: 32-true
