# SPDX-License-Identifier: Apache-2.0

"""The memory and CPU time of one worker, with many runs waiting on it."""

from collections import abc
import contextlib
import time

from tools.benchmark import figures
from tools.benchmark import meter
from tools.benchmark import rig as rigs
from tools.benchmark import rollouts
from tools.benchmark import templates

_WORKER = rigs.ENGINES[0]
_SERVERS_IN_A_ROLLOUT = 1000


@contextlib.contextmanager
def _one_worker(rig: rigs.Rig) -> abc.Iterator[None]:
    """Start it afresh, without what earlier measures have left in memory."""
    rig.stop(*rigs.ENGINES)
    stopped = time.time()
    rig.start(_WORKER)
    rig.until('the worker to take over', lambda: rig.supervisor(stopped))
    try:
        yield
    finally:
        rig.start(*rigs.ENGINES[1:])


def _at_rest(rig: rigs.Rig, name: str, size: int,
             seconds: float) -> figures.Samples:
    for _ in range(rig.sizes.runs):
        with rig.profiling(name), rig.cloud.metering(_WORKER) as usage:
            time.sleep(seconds)
        if not (worker := rig.cloud.process(_WORKER).leader()):
            raise meter.BenchmarkError('The worker died.')
        yield usage.sample(name, size, usage.seconds)
        yield figures.Sample(f'{name}-memory', worker.memory_info().rss / 1e6,
                             size)


def _crowded(rig: rigs.Rig, name: str, size: int,
             start: abc.Callable[[], object]) -> figures.Samples:
    def waiting() -> int:
        return len(rig.runs('IN_PROGRESS').keys() - earlier)

    earlier = rig.runs('IN_PROGRESS').keys()
    began = time.monotonic()
    start()
    rig.until('the runs', lambda: waiting() == size, pause=2)
    yield figures.Sample(f'{name}-time', time.monotonic() - began, size)
    time.sleep(2)  # the last ones are still being published
    yield from _at_rest(rig, name, size, rig.sizes.window)
    if waiting() != size:
        raise meter.BenchmarkError('Some runs did not go on waiting.')


def _batches(ids: list[str], size: int) -> list[list[str]]:
    return [ids[start:start + size] for start in range(0, len(ids), size)]


def idle(rig: rigs.Rig) -> figures.Samples:
    with _one_worker(rig):
        time.sleep(5)  # for what it does on taking over
        yield from _at_rest(rig, 'idle', 0, rig.sizes.window / 3)


def in_rollouts(rig: rigs.Rig) -> figures.Samples:
    """Every run is published, which costs more than being queued."""
    ids = list(rig.registered(rig.sizes.fleet))
    with _one_worker(rig):
        yield from _crowded(rig, 'in-rollouts', len(ids), lambda: [
            rollouts.start(rig, batch, '100%')
            for batch in _batches(ids, _SERVERS_IN_A_ROLLOUT)])
        # To cancel them would take minutes.
        for statement in (
                'DELETE d FROM software_deployment d JOIN software_run r '
                'ON d.id = r.deployment_id WHERE rollout_id IS NOT NULL',
                'DELETE FROM software_run WHERE rollout_id IS NOT NULL',
                'DELETE FROM software_rollout'):
            rig.database.rows(statement)


def in_stacks(rig: rigs.Rig) -> figures.Samples:
    ids = [server.server_id for server in rig.servers(rig.sizes.waiting)]
    with _one_worker(rig):
        yield from _crowded(rig, 'in-stacks', len(ids), lambda: [
            rig.begin(templates.group(batch, rig.transports.signal))
            for batch in _batches(ids, rig.sizes.group)])
    # Python keeps the memory that it took to start them.
    with _one_worker(rig):
        time.sleep(rig.sizes.window)  # it looks at each stack once
        yield from _at_rest(rig, 'restarted', len(ids), rig.sizes.window / 3)
