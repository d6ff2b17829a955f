defaults:
  - default

template: |
  Use a run or a sweep. Nothing here trains.

    python evaluate.py run=PATH [task=...] [out=PATH] [overwrite=true] [device=cuda] [trust=[MODULE,...]]

  == Tasks ==
  report       the page, tables and figures of a sweep (its default) or of a run
  score        a run's metrics, from its checkpoints (the default for a run)
  embed        node or graph vectors, as CSV or npy
  links        the likeliest missing edges, or scores for given pairs
  decode       vectors back to graphs
  interpolate  the graphs between two graphs
  sample       new graphs, also towards a high or low target
  predict      the target of new graphs, from their vectors

  Add --help to a command with a task to see that task's settings here:

  $CONFIG
