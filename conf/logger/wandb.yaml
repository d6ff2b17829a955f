name: wandb
project: null  # by default W&B's own setting, such as WANDB_PROJECT, or else ggae
entity: null
mode: ${oc.env:WANDB_MODE,auto}  # auto, online, offline or disabled
