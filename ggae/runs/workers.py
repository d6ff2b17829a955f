"""Run stacks of jobs side by side, one process a core or a GPU.

torch is imported inside functions, so that `warm_up` can run before that slow import.
"""

import multiprocessing
import multiprocessing.forkserver
import os
import signal
import threading
from collections import deque
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from typing import TYPE_CHECKING

import joblib
import psutil

from ggae.progress import console, progress_bar
from ggae.runs.job import Job
from ggae.runs.signals import STOPS, handling, interrupt

if TYPE_CHECKING:
    from ggae.runs.stacks import Stack

PROCESS_BYTES = 2**30  # the libraries and the data, before any model

Environment = dict[str, str]


def warm_up() -> None:
    """Let the workers' libraries load on another core while this process loads its own."""
    multiprocessing.set_forkserver_preload(["ggae.runs.preload"])
    multiprocessing.forkserver.ensure_running()


def run_stacks(stacks: Sequence["Stack"]) -> None:
    from ggae.runs.fit import give_up, run_in_sweep

    slots = _slots(stacks)
    if len(stacks) == 1:
        run_in_sweep(stacks[0].jobs)
        return
    waiting, done = deque(stack.jobs for stack in stacks), 0
    idle = [(_start(slot), slot) for slot in slots]
    busy: dict[Future[None], tuple[ProcessPoolExecutor, Environment, list[Job]]] = {}
    others = set(multiprocessing.active_children())
    try:
        with progress_bar("Jobs", sum(map(len, waiting))) as update:
            while waiting or busy:
                while waiting and idle:
                    (worker, slot), jobs = idle.pop(), waiting.popleft()
                    busy[worker.submit(_work, jobs)] = worker, slot, jobs
                for future in wait(busy, return_when=FIRST_COMPLETED).done:
                    worker, slot, jobs = busy.pop(future)
                    if future.exception() is not None:
                        give_up(jobs, "Its process was killed, perhaps for lack of memory.")
                        worker.shutdown()
                        worker = _start(slot)
                    idle.append((worker, slot))
                    update(done := done + len(jobs))
    finally:
        if busy:
            for process in set(multiprocessing.active_children()) - others:
                process.terminate()  # a worker saves first
        for worker in [entry[0] for entry in idle] + [entry[0] for entry in busy.values()]:
            worker.shutdown()


def _slots(stacks: Sequence["Stack"]) -> list[Environment]:
    """The environment of each worker."""
    import torch

    from ggae.runs.stacks import on_gpu

    cores = joblib.cpu_count()
    if any(on_gpu(stack.jobs[0]) for stack in stacks):
        every = ",".join(map(str, range(torch.cuda.device_count())))
        devices = os.environ.get("CUDA_VISIBLE_DEVICES", every).split(",")[: len(stacks)]
        slots = [{"CUDA_VISIBLE_DEVICES": device} for device in devices]
    else:
        room = psutil.virtual_memory().available // (PROCESS_BYTES + max(s.memory for s in stacks))
        slots = [{} for _ in range(max(min(cores, len(stacks), room), 1))]
    return [slot | {"OMP_NUM_THREADS": str(max(cores // len(slots), 1))} for slot in slots]


def _start(slot: Environment) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("forkserver"), _settle_in, (slot,))


def _settle_in(slot: Environment) -> None:
    import torch
    from threadpoolctl import threadpool_limits

    os.environ.update(slot)
    threadpool_limits(int(slot["OMP_NUM_THREADS"]))
    torch.set_num_threads(int(slot["OMP_NUM_THREADS"]))
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    console.quiet = True
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _work(jobs: list[Job]) -> None:
    from ggae.runs.fit import run_in_sweep

    with handling(STOPS, interrupt):
        run_in_sweep(jobs)
