"""Run stacks of jobs side by side, one process a core or a GPU.

torch is imported inside functions, so that `warm_up` can run before that slow import.
"""

import multiprocessing
import multiprocessing.forkserver
import multiprocessing.resource_tracker
import os
import signal
import threading
from collections import defaultdict, deque
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

import joblib

from ggae.progress import console, progress_bar
from ggae.runs.hardware import free_memory
from ggae.runs.job import Job
from ggae.runs.signals import STOPS, Interrupted, handling, interrupt

if TYPE_CHECKING:
    from ggae.runs.stacks import Stack

PROCESS_BYTES = 2**30  # the libraries and the data, before any model


class Slot(NamedTuple):
    """A place for one worker."""

    environment: dict[str, str]
    waiting: deque[list[Job]]  # shared by all slots that may take the same jobs


class Worker:
    def __init__(self, slot: Slot) -> None:
        self.slot, self.jobs = slot, list[Job]()
        context = multiprocessing.get_context("forkserver")
        self._pool = ProcessPoolExecutor(1, context, _settle_in, (slot.environment,))

    def take_next(self) -> Future[None]:
        self.jobs = self.slot.waiting.popleft()
        try:
            return self._pool.submit(_work, self.jobs)
        except BrokenProcessPool as error:  # it died between two stacks
            died = Future[None]()
            died.set_exception(error)
            return died

    def wind_down(self) -> None:
        """Let it close its W&B runs, without waiting for that."""
        if self.jobs:
            with suppress(BrokenProcessPool):
                self._pool.submit(_wait_for_uploads)

    def join(self) -> None:
        self._pool.shutdown()


def warm_up() -> None:
    """Let the workers' libraries load on another core while this process loads its own."""
    multiprocessing.set_forkserver_preload(["ggae.runs.preload"])
    multiprocessing.resource_tracker.ensure_running()  # which unblocks signals as it starts
    # Ctrl-C is for this process, which then stops the workers. They inherit the block.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        multiprocessing.forkserver.ensure_running()
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def run_stacks(stacks: Sequence["Stack"]) -> None:
    from ggae.runs.fit import give_up, run_in_sweep
    from ggae.runs.folder import is_finished

    if len(stacks) == 1:
        run_in_sweep(stacks[0].jobs)
        return
    others = set(multiprocessing.active_children())
    workers = [Worker(slot) for slot in slots_for(stacks)]
    busy: dict[Future[None], Worker] = {}
    try:
        with progress_bar("Jobs", sum(len(stack.jobs) for stack in stacks)) as update:
            busy, done = {worker.take_next(): worker for worker in workers}, 0
            while busy:
                for future in wait(busy, return_when=FIRST_COMPLETED).done:
                    worker = busy.pop(future)
                    if isinstance(error := future.exception(), Interrupted):
                        give_up(worker.jobs, "Its process was stopped by a signal.")
                    elif isinstance(error, BrokenProcessPool):
                        give_up(worker.jobs, "Its process was killed, perhaps for lack of memory.")
                    elif error:
                        raise error
                    update(done := done + len(worker.jobs))
                    if not worker.slot.waiting:
                        continue
                    if not all(is_finished(job.folder) for job in worker.jobs):
                        # After a CUDA error, every later call in that process would fail.
                        workers.remove(worker)
                        _dismiss([worker])
                        workers.append(worker := Worker(worker.slot))
                    busy[worker.take_next()] = worker
    except BaseException:
        for process in set(multiprocessing.active_children()) - others:
            process.terminate()  # a worker saves first
        raise
    finally:
        _dismiss(workers)


def slots_for(stacks: Sequence["Stack"]) -> list[Slot]:
    import torch

    from ggae.runs.stacks import named_gpu, on_gpu

    cores, waiting = joblib.cpu_count(), deque(stack.jobs for stack in stacks)
    if any(named_gpu(jobs[0]) is not None for jobs in waiting):
        by_gpu = defaultdict[int, deque[list[Job]]](deque)
        for jobs in waiting:
            by_gpu[named_gpu(jobs[0]) or 0].append(jobs)
        slots = [Slot({}, own) for own in by_gpu.values()]  # all stay visible, under their numbers
    elif any(on_gpu(jobs[0]) for jobs in waiting):
        every = ",".join(map(str, range(torch.cuda.device_count())))
        devices = os.environ.get("CUDA_VISIBLE_DEVICES", every).split(",")[: len(stacks)]
        slots = [Slot({"CUDA_VISIBLE_DEVICES": device}, waiting) for device in devices]
    else:
        room = free_memory() // (PROCESS_BYTES + max(stack.memory for stack in stacks))
        slots = [Slot({}, waiting) for _ in range(max(min(cores, len(stacks), room), 1))]
    for slot in slots:
        slot.environment["OMP_NUM_THREADS"] = str(max(cores // len(slots), 1))
    return slots


def _dismiss(workers: Sequence[Worker]) -> None:
    for worker in workers:
        worker.wind_down()
    for worker in workers:
        worker.join()


def _settle_in(environment: dict[str, str]) -> None:
    import torch
    from threadpoolctl import threadpool_limits

    os.environ.update(environment)
    threadpool_limits(int(environment["OMP_NUM_THREADS"]))
    torch.set_num_threads(int(environment["OMP_NUM_THREADS"]))
    console.quiet = True
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _work(jobs: list[Job]) -> None:
    from ggae.runs.fit import run_in_sweep

    with handling(STOPS, interrupt):
        run_in_sweep(jobs, wait=False)  # W&B's runs close while the next stack trains


def _wait_for_uploads() -> None:
    from ggae.runs.tracking import wait_for_uploads

    wait_for_uploads()
