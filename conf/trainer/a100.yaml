# Transformers run in bf16. Geometry, divergences and node-level models stay in float32.
accelerator: gpu
devices: 1
precision: bf16-mixed
