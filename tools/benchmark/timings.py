# SPDX-License-Identifier: Apache-2.0

"""How long stacks take, when their servers answer at once."""

from collections import abc
from concurrent import futures
import statistics
import time

from tools.benchmark import figures
from tools.benchmark import guest
from tools.benchmark import meter
from tools.benchmark import rig as rigs
from tools.benchmark import templates


def _answer(server: guest.Guest, config_id: str) -> None:
    def served() -> guest.Config | None:
        return next((each for each in server.poll()
                     if each['id'] == config_id), None)

    # The run is stored a moment before it is published.
    deadline = time.monotonic() + 60
    while not (config := served()):
        if time.monotonic() > deadline:
            raise meter.BenchmarkError('A run was never published.')
        time.sleep(0.02)
    if not guest.signal(config):
        raise meter.BenchmarkError('A signal was refused.')


def _deploy(rig: rigs.Rig, label: str, resources: templates.Resources,
            servers: abc.Sequence[guest.Guest], pause: float) -> meter.Usage:
    """Create a stack, while each server polls just when it has work.

    Looking for work every `pause` seconds takes CPU time from the cloud.
    """
    by_id = {server.server_id: server for server in servers}
    answers: list[futures.Future[None]] = []

    def step() -> bool:
        for config_id, server_id in rig.runs('IN_PROGRESS').items():
            server = by_id.get(server_id)
            if server and config_id not in server.ran:
                server.ran.add(config_id)
                answers.append(pool.submit(_answer, server, config_id))
        for answer in [each for each in answers if each.done()]:
            answers.remove(answer)
            answer.result()
        return rig.complete(stack)

    rig.cloud.settle()
    with (futures.ThreadPoolExecutor(8) as pool, rig.profiling(label),
          rig.cloud.metering() as usage):
        stack = rig.begin(resources)
        rig.until(f'the {label}', step, pause)
    return usage


def chain(rig: rigs.Rig) -> figures.Figures:
    links = rig.sizes.links
    server, = rig.guests(rig.create(
        {'server': templates.server(rig.transports.poll)})).values()
    usage = _deploy(rig, 'chain', templates.chain(
        server.server_id, links, rig.transports.signal), [server], pause=0.02)
    return {'chain': figures.Figure(1000 * usage.seconds / links, links,
                                    [calls / links for calls in usage.calls])}


def rollout(rig: rigs.Rig) -> figures.Figures:
    size = rig.sizes.rollout
    servers = rig.fleet(size)
    usage = _deploy(rig, 'rollout', templates.group(
        (server.server_id for server in servers), rig.transports.signal),
        servers, pause=0.25)
    return {'rollout': figures.Figure(usage.seconds, size,
                                      [calls / size for calls in usage.calls])}


def _neighbour_ms(rig: rigs.Rig) -> float:
    """Time a small stack of another project."""
    heat = rig.cloud.heat('other')
    times = []
    for _ in range(7):
        began = time.monotonic()
        rig.create(templates.small(), heat)
        times.append(1000 * (time.monotonic() - began))
    return statistics.median(times)


def _configs(rig: rigs.Rig) -> set[str]:
    return {row.config_id for row in
            rig.rows('SELECT config_id FROM software_deployment')}


def crowd(rig: rigs.Rig) -> figures.Figures:
    """Leave a deployment for each server waiting, all on one engine."""
    size = rig.sizes.fleet
    servers = rig.fleet(size)
    earlier = _configs(rig)
    only, other = rigs.ENGINES
    rig.stop(other)
    rig.cloud.settle()
    idle_ms = _neighbour_ms(rig)

    began = time.monotonic()
    with rig.profiling('crowd'):
        stack = rig.begin(templates.group(
            (server.server_id for server in servers), rig.transports.signal))
        rig.until('the deployments', lambda: rig.complete(stack) or len(
            rig.runs('IN_PROGRESS').keys() - earlier) == size, pause=0.5)
    seconds = time.monotonic() - began
    time.sleep(2)  # the last one is still being published
    unpublished = sum(
        not {config['id'] for config in server.poll()} - earlier
        for server in servers)
    crowded_ms = _neighbour_ms(rig)
    engine = rig.cloud.process(only).leader()
    if not engine:
        raise meter.BenchmarkError('The engine died.')
    megabytes = engine.memory_info().rss / 1e6

    began = time.monotonic()
    rig.heat.stacks.delete(stack)
    rig.until('the delete', lambda: rig.state(stack)[0] == 'DELETE'
              and rig.complete(stack), pause=0.5)
    return {
        'crowd-left': figures.Figure(
            len(_configs(rig) - earlier), size,
            note=f'the delete took {time.monotonic() - began:.0f} s'),
        'crowd-unpublished': figures.Figure(
            unpublished, size, note=f'issuing them took {seconds:.0f} s'),
        'crowd-memory': figures.Figure(megabytes, size),
        'crowd-neighbour': figures.Figure(
            crowded_ms / idle_ms, size,
            note=f'{idle_ms:.0f} ms idle, {crowded_ms:.0f} ms crowded'),
    }
