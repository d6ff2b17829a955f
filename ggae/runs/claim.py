"""Whose folder it is. A job writes only where `.hydra/job.json` names its identity."""

import uuid
from contextlib import suppress
from typing import Any

from omegaconf import OmegaConf

from ggae.atomic import replacing
from ggae.errors import InputError
from ggae.runs.catalogue import read_yaml
from ggae.runs.folder import RECORD, RUN_FILES, NewerFormat, read_json, read_result, write_json
from ggae.runs.identity import DataKey, current_identity, identity
from ggae.runs.job import Config, Job
from ggae.runs.provenance import code_record


def check_folder(job: Job, data: DataKey) -> None:
    """Refuse a folder that holds another job's work, or a file that this job would replace."""
    own = identity(job.config, data)
    if record := _record(job):
        if record["identity"] == own:
            return
        config = _stored_config(job)
        if record["format"] == 1 and current_identity(record["identity"], config, data) == own:
            return
        if job.group and not _first_difference(config, job.config, data):
            raise InputError(
                "Its data has changed since the sweep began. "
                "Repeat the command to train on the data as it is now."
            )
    elif result := read_result(job.folder):  # a copy that left the hidden folder behind
        config, facts = result["config"], result["data"]
        never_began = not (job.folder / "last.ckpt").exists()
        stored = DataKey(
            facts.get("fingerprint", data.fingerprint if never_began else ""),
            facts.get("ids_and_split", data.rest),
        )
        if identity(config, stored) == own:
            return
    elif job.group:  # the folder's name says whose it is
        return
    elif found := [name for name in RUN_FILES if (job.folder / name).exists()]:
        raise InputError(
            f"{job.folder} holds {', '.join(found)}, which this run did not write and would "
            "replace. Choose another folder."
        )
    else:
        return
    difference = _first_difference(config, job.config, data)
    raise InputError(
        f"{job.folder} holds a run with other settings or data{difference}. Choose another folder."
    )


def claim(job: Job, data: DataKey) -> None:
    check_folder(job, data)
    if not _record(job):
        record = {"identity": identity(job.config, data), "wandb_id": uuid.uuid4().hex[:12]}
        write_json(job.folder / RECORD, record)


def is_claimed(job: Job) -> bool:
    return _record(job) is not None


def record_start(job: Job) -> None:
    """Keep the job's config and overrides, and which code its training began with."""
    path = job.folder / RECORD
    for name, content in (("config.yaml", job.config), ("overrides.yaml", job.overrides)):
        if not path.with_name(name).exists():
            with replacing(path.with_name(name)) as scratch:
                OmegaConf.save(OmegaConf.create(content), scratch)
    record, code = read_json(path), code_record(job.config)
    if record.get("code") != code and not (job.folder / "last.ckpt").exists():
        write_json(path, record | {"code": code})


def _record(job: Job) -> dict[str, Any] | None:
    try:
        return read_json(job.folder / RECORD)
    except NewerFormat:
        raise
    except InputError:
        return None


def _stored_config(job: Job) -> Config:
    try:
        return dict(read_yaml((job.folder / RECORD).with_name("config.yaml")))
    except Exception:  # YAML and OmegaConf each have their errors for a damaged file
        return {}


def _first_difference(theirs: Config, ours: Config, data: DataKey) -> str:
    """Among the keys that both have, and that decide a result."""
    own = identity(ours, data)
    for group in (group for group in ours if group in theirs):
        if isinstance(ours[group], dict) and isinstance(theirs[group], dict):
            shared = {key: value for key, value in theirs[group].items() if key in ours[group]}
            changes = [(f"{group}.{k}", v, ours[group] | {k: v}) for k, v in shared.items()]
        else:
            changes = [(group, theirs[group], theirs[group])]
        for key, value, changed in changes:
            with suppress(InputError):  # a value that is wrong without the rest of its group
                if identity(ours | {group: changed}, data) != own:
                    return f": it has {key}={value}"
    return ""
