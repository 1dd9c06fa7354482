# SPDX-License-Identifier: Apache-2.0

"""A fleet polls through a rollout, during which an engine is killed."""

import asyncio
import collections
import contextlib
import dataclasses
import os
import time

import psutil
import uvloop

from tools.benchmark import figures
from tools.benchmark import fleet as fleets
from tools.benchmark import rig as rigs
from tools.benchmark import rollouts


def _busy_seconds() -> float:
    times = psutil.cpu_times()
    return float(times.user + times.nice + times.system + times.softirq)


class _Soak:
    """The fleet runs only while one of these coroutines does."""

    def __init__(self, rig: rigs.Rig, kind: type[fleets.Fleet]) -> None:
        self._rig, self.size = rig, rig.sizes.fleet
        self.fleet = kind(rig.registered(self.size), rig.sizes.interval)
        self.tallies = {'joining': self.fleet.tally}
        self.rollout = ''

    def _begin(self, part: str) -> fleets.Tally:
        self.fleet.tally = self.tallies[part] = fleets.Tally()
        return self.fleet.tally

    async def join(self) -> figures.Sample:
        began = time.monotonic()
        await self.fleet.join()
        return figures.Sample('soak-joining', time.monotonic() - began,
                              self.size)

    async def quiet(self) -> figures.Sample:
        """Heat records every second poll, so two intervals cover that."""
        tally = self._begin('quiet')
        with (self._rig.profiling('soak-quiet'),
              self._rig.cloud.metering() as usage):
            await asyncio.sleep(2 * self._rig.sizes.interval)
        polls = tally.requests['GET']
        return dataclasses.replace(
            usage.sample('soak-poll', self.size, max(polls, 1)),
            note=f'{polls / usage.seconds:.0f} polls a second '
                 f'took {usage.cpu_ms / usage.seconds / 1000:.2f} cores')

    async def roll_out(self) -> figures.Sample:
        """Kill the engine that is carrying it out, at half of the results."""
        rig, fleet = self._rig, self.fleet
        self._begin('rollout')
        began = time.monotonic()
        deadline = began + rig.sizes.patience
        self.rollout = await asyncio.to_thread(rollouts.start, rig, fleet.ran,
                                               rig.sizes.parallel)
        killed, status = 'no engine was killed', 'IN_PROGRESS'
        while (len(fleet.accepted) < self.size / 2
               and time.monotonic() < deadline):
            await asyncio.sleep(0.1)
        if time.monotonic() < deadline:
            victim = rig.supervisor() or rigs.ENGINES[0]
            killed = (f'{victim} was killed at {time.monotonic() - began:.0f} '
                      f's, after {len(fleet.accepted)} results')
            self._begin('after the kill')
            await asyncio.to_thread(rig.start, victim)  # which kills it first
        while status == 'IN_PROGRESS' and time.monotonic() < deadline:
            await asyncio.sleep(1)
            status, = await asyncio.to_thread(
                rig.database.row, 'SELECT status FROM software_rollout '
                'WHERE id = :id', id=self.rollout)
        return figures.Sample('soak-rollout', time.monotonic() - began,
                              self.size, note=f'{status}; {killed}')


def _requests(tallies: dict[str, fleets.Tally], size: int) -> figures.Samples:
    slowest = {f'{verb} {part}': seconds for part, tally in tallies.items()
               for verb, seconds in tally.slowest.items()}
    yield figures.Sample(
        'soak-slowest', max(slowest.values()), size, note=', '.join(
            f'{what} {seconds:.2f}' for what, seconds in slowest.items()))
    failures = {f'{what} {part}': count for part, tally in tallies.items()
                for what, count in tally.failures.items()}
    made = sum(tally.requests.total() for tally in tallies.values())
    yield figures.Sample('soak-failed', sum(failures.values()), size,
                         note=f'of {made}: {failures or "none"}')


def _results(runs: list[rollouts.Json], fleet: fleets.Fleet,
             size: int) -> figures.Samples:
    """Compare the history with what the servers did."""
    succeeded = {(run['server_id'], run['config_id']) for run in runs
                 if run['state'] == 'SUCCEEDED'}
    ran = {(server, config) for server, configs in fleet.ran.items()
           for config in configs}
    states = collections.Counter(run['state'] for run in runs)
    yield figures.Sample(
        'soak-lost', len(ran - succeeded), size,
        note=f'{len(ran)} ran, and Heat accepted {len(fleet.accepted)} '
             f'results; its history has {dict(states)}')
    recorded = collections.Counter(run['server_id'] for run in runs)
    yield figures.Sample('soak-repeated', sum(
        len(configs) > 1 or recorded[server] > 1
        for server, configs in fleet.ran.items()), size)


def agent_soak(rig: rigs.Rig) -> figures.Samples:
    for sample in soak(rig, fleets.OwnFleet):
        yield dataclasses.replace(sample, figure=f'agent-{sample.figure}')


def soak(rig: rigs.Rig,
         kind: type[fleets.Fleet] = fleets.Fleet) -> figures.Samples:
    parts = _Soak(rig, kind)
    # asyncio's own loop would take a quarter of a core from Heat.
    with (asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner,
          contextlib.ExitStack() as cleanup):
        cleanup.callback(lambda: runner.run(parts.fleet.stop()))
        yield runner.run(parts.join())
        began = time.monotonic()
        own, busy = time.process_time(), _busy_seconds()
        yield runner.run(parts.quiet())
        with rig.profiling('soak-rollout'):
            yield runner.run(parts.roll_out())
        own, busy = time.process_time() - own, _busy_seconds() - busy
        seconds = time.monotonic() - began
    yield figures.Sample(
        'soak-generator', 100 * own / busy, parts.size,
        note=f'it used {own / seconds:.2f} cores, and the machine '
             f'{busy / seconds:.2f} of {os.cpu_count()}')
    yield from _requests(parts.tallies, parts.size)
    yield from _results(rollouts.history(rig, parts.rollout), parts.fleet,
                        parts.size)
