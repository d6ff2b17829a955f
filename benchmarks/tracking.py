"""What logging online costs a sweep of 60 jobs, when each of W&B's answers takes 100 ms."""

import sys
import tempfile

from measure import ROOT, whole_process
from standin import logged_in_to_a_standin

LATENCY = 0.1
GRIDS = {
    "stacked": "experiment=ggva_paper dataset=sbm seed=0,1",  # two stacks of 30
    "single": "-m dataset=karate trainer.max_epochs=50 seed=range(60)",
}

if __name__ == "__main__":
    with logged_in_to_a_standin(LATENCY) as server, tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or GRIDS:
            seconds = {}
            for mode in ("offline", "online"):
                server.runs.clear()
                words = [f"logger.mode={mode}", f"hydra.sweep.dir={folder}/{name}_{mode}"]
                seconds[mode], _ = whole_process(ROOT / "train.py", *GRIDS[name].split(), *words)
            arrived = sum(
                run.exit_code == 0 and "best/test_auc" in run.summary
                for run in server.runs.values()
            )
            print(
                f"{name}: {seconds['offline']:.1f} s offline, {seconds['online']:.1f} s online, "
                f"{arrived} jobs arrived",
                flush=True,
            )
