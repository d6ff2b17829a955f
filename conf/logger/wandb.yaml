name: wandb
project: ggae
entity: null
mode: ${oc.env:WANDB_MODE,auto}  # auto, online, offline or disabled
