defaults:
  - default

template: |
  Train a graph autoencoder. With -m, a list of values makes a sweep.

    python train.py model=ggva dataset=cora divergence=renyi q=0.5
    python train.py -m model=ggva divergence=tsallis q=0.5,0.8
    python train.py model=geogae dataset=mutag
    python train.py model=link_ranker dataset=graph_file dataset.path=edges.csv

  == Settings (key=value) ==
  q         the order of the Rényi or Tsallis divergence, above 0
  c         the weight of the penalty
  warmup    the share of training over which that weight comes in, 0 to 1
  seed      fixes the split, the first weights and the noise
  prepare   true: fetch the data and compute clouds, then stop
  Any key in the config below can be set too, as in model.lr=0.005.

  == Groups (group=choice) ==
  link_ranker, heuristic, ggva, ggva_plus and gae take one graph.
  seqgae, wl, geogae, geogae_plus, cloud_pca, regae, pigvae and grale take a collection.
  `tuned` holds a model's settings for a data set and is chosen for you.

  $APP_CONFIG_GROUPS
  hydra/sweeper: resumable (default; a grid), search (Optuna, on validation data)
  hydra/launcher: stacked (default), basic, joblib, stacked_slurm, slurm_cpu, slurm_a100, submitit_slurm

  == This command's config ==
  $CONFIG
  To resume a sweep, repeat its command with hydra.sweep.dir=<its folder>.
