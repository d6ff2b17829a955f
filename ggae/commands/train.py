"""`train.py` for one job: a single run, or a job that one of Hydra's launchers started."""

import sys
from pathlib import Path

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from lightning.pytorch.utilities import rank_zero_only
from omegaconf import DictConfig

from ggae.commands.terminal import resume_note, show_files, show_table
from ggae.report.tables import metric_table
from ggae.runs import fit
from ggae.runs.compose import resolve
from ggae.runs.folder import read_json
from ggae.runs.job import Job, title
from ggae.runs.logs import set_up_logging
from ggae.runs.signals import Interrupted
from ggae.runs.sweep import MANIFEST, jobs_in


def train_one(config: DictConfig) -> None:
    set_up_logging()
    hydra = HydraConfig.get()
    folder, overrides = Path(hydra.runtime.output_dir), list(hydra.overrides.task)
    if hydra.mode == RunMode.MULTIRUN and (folder.parent / MANIFEST).exists():
        fit.run_in_sweep(jobs_in(folder.parent, [folder.name]))
        return
    try:
        job = Job(resolve(config, overrides), folder, overrides)
        fit.run_alone(job)
    except Interrupted as stop:
        stop.add_note(resume_note("hydra.run.dir", folder))
        raise
    finally:
        if not any(folder.iterdir()):  # Hydra made it for nothing
            folder.rmdir()
    if not job.config["prepare"] and not rank_zero_only.rank:  # type: ignore[attr-defined]
        result = read_json(folder / "result.json")
        if result["error"]:
            sys.exit(f"The run failed. {result['error']}\nIts log is {folder / 'train.log'}")
        show_table(metric_table(title(job, []), result["metrics"]))
        show_files(folder)
