# SPDX-License-Identifier: Apache-2.0

"""Real agents: Heat's own, the stock ones, and Salt's."""

from collections import abc
import contextlib
import json
import os
import subprocess

import psutil

from heat_sandbox import agent
from tools.benchmark import figures
from tools.benchmark import meter
from tools.benchmark import rig as rigs
from tools.benchmark import trials
from tools import suites


class _Heat:
    def __init__(self, rig: rigs.Rig, is_stock: bool,
                 cleanup: contextlib.ExitStack) -> None:
        self._rig, self._is_stock, self._cleanup = rig, is_stock, cleanup
        self._agents: list[agent.Agent] = []
        self._config_id = rig.request('POST', '/software_configs', json={
            'name': 'script', 'group': 'script', 'config': trials.SCRIPT}
        )['software_config']['id']

    def grow(self, count: int) -> None:
        for number in range(len(self._agents), count):
            url = self._rig.request('POST', '/software_servers', json={
                'name': 'real'})['software_server']['poll_url']
            real = agent.Agent.of_poll_url(self._rig.cloud, url)
            real.is_stock = self._is_stock
            self._cleanup.callback(real.stop)
            real.start()
            self._agents.append(real)
        self.run(range(count))

    def run(self, numbers: abc.Iterable[int]) -> None:
        rig = self._rig
        ids = [self._agents[number].server_id for number in numbers]
        rollout = rig.request('POST', '/software_rollouts', json={
            'config_id': self._config_id, 'servers': ids,
            'max_parallel': len(ids)})['software_rollout']['id']

        def has_ended() -> bool:
            runs = rig.database.rows(
                'SELECT state, ended_at FROM software_run WHERE rollout_id = '
                ':id', id=rollout)
            if any(run.ended_at and run.state != 'SUCCEEDED' for run in runs):
                raise meter.BenchmarkError('A run did not succeed.')
            return all(run.ended_at for run in runs)
        rig.until('the results', has_ended, pause=0.02)

    def server(self) -> psutil.Process:
        return self._agents[0].process.leader()

    def masters(self) -> list[psutil.Process]:
        return [process.leader() for process in self._rig.cloud.started()
                if not process.name.startswith('agent-')]


def real_agents(rig: rigs.Rig) -> figures.Samples:
    sizes = rig.sizes.idle_agents, rig.sizes.busy_agents, rig.sizes.runs
    for kind in ('own', 'stock'):
        with contextlib.ExitStack() as cleanup:
            for name, value, size in trials.take(
                    _Heat(rig, kind == 'stock', cleanup), *sizes):
                yield figures.Sample(f'{kind}-{name}', value, size)
    if not (python := os.environ.get('HEAT_SALT_PYTHON')):
        print('Salt is left out, since HEAT_SALT_PYTHON is not set.')
        return
    printed = subprocess.check_output(
        ['unshare', '--map-root-user', '--net', python, '-m',
         'tools.benchmark.salt_side', *map(str, sizes)], cwd=suites.ROOT)
    # Salt prints lines of its own.
    for name, value, size in json.loads(printed.splitlines()[-1]):
        yield figures.Sample(f'salt-{name}', value, size)
