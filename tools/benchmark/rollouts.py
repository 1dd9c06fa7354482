# SPDX-License-Identifier: Apache-2.0

"""One script on many servers, with no stack, from request to result."""

from collections import abc
import itertools
import time
from typing import Any

from tools.benchmark import answering
from tools.benchmark import figures
from tools.benchmark import meter
from tools.benchmark import rig as rigs
from tools.benchmark import templates

Json = dict[str, Any]

# The default, both of the API and of the command in signals.1.
_PARALLEL = 50
_PAGE = 1000


def _new_config(rig: rigs.Rig) -> str:
    return str(rig.request('POST', '/software_configs', json={
        'name': 'script', **templates.SCRIPT})['software_config']['id'])


def start(rig: rigs.Rig, server_ids: abc.Iterable[str],
          max_parallel: int | str) -> str:
    config_id = _new_config(rig)
    created = rig.request('POST', '/software_rollouts', json={
        'config_id': config_id, 'servers': list(server_ids),
        'max_parallel': max_parallel})
    rig.request('DELETE', f'/software_configs/{config_id}')
    return str(created['software_rollout']['id'])


def show(rig: rigs.Rig, rollout: str) -> Json:
    return dict(rig.request(
        'GET', f'/software_rollouts/{rollout}')['software_rollout'])


def history(rig: rigs.Rig, rollout: str) -> list[Json]:
    runs: list[Json] = []
    while True:
        page = rig.request('GET', '/software_runs', params={
            'rollout_id': rollout, 'limit': _PAGE,
            'marker': runs[-1]['id'] if runs else None})['software_runs']
        runs += page
        if len(page) < _PAGE:
            return runs


def _by_the_engine(rig: rigs.Rig, agents: answering.Agents,
                   server_ids: list[str]) -> list[Json]:
    rollout = start(rig, server_ids, _PARALLEL)
    agents.until('the rollout', lambda: show(rig, rollout)['status']
                 != 'IN_PROGRESS', pause=1)
    runs = history(rig, rollout)
    if [run['state'] for run in runs] != ['SUCCEEDED'] * len(server_ids):
        raise meter.BenchmarkError('A run did not succeed.')
    return runs


def _by_the_client(rig: rigs.Rig, agents: answering.Agents,
                   server_ids: list[str]) -> None:
    """Make the requests of "software deployment run" in signals.1."""
    path = '/software_deployments'
    config_id = _new_config(rig)
    waiting = iter(server_ids)
    running: set[str] = set()
    pause = 0.0

    def step() -> bool:
        nonlocal pause
        for server_id in itertools.islice(waiting, _PARALLEL - len(running)):
            running.add(rig.request('POST', path, json={
                'config_id': config_id, 'server_id': server_id,
                'action': 'CREATE', 'signal_transport': 'URL_SIGNAL',
                'timeout': 3600})['software_deployment']['id'])
            pause = 0.25
        if not running:
            return True
        time.sleep(pause)
        pause = min(1.5 * pause, 2)
        unfinished = rig.request('GET', path, params={
            'status': 'IN_PROGRESS'})['software_deployments']
        for ended in running - {each['id'] for each in unfinished}:
            shown = rig.request('GET', f'{path}/{ended}')
            if shown['software_deployment']['status'] != 'COMPLETE':
                raise meter.BenchmarkError('A run did not succeed.')
            rig.request('DELETE', f'{path}/{ended}')
            running.remove(ended)
        return False

    agents.until('the runs', step, pause=0)
    rig.request('DELETE', f'/software_configs/{config_id}')


def _run(rig: rigs.Rig, size: int) -> figures.Samples:
    servers = rig.servers(size)
    ids = [server.server_id for server in servers]
    with (rig.measuring('api-rollout') as with_outputs,
          answering.Agents(rig, servers) as agents):
        runs = []
        with rig.cloud.metering() as usage:
            if rig.side == figures.OURS:
                runs = _by_the_engine(rig, agents, ids)
            else:  # which reads each output as it goes
                _by_the_client(rig, agents, ids)
        for run in runs:
            rig.request('GET', f'/software_runs/{run["id"]}')
    agents.expect(size)
    yield usage.sample('api-rollout', size, size)
    yield with_outputs.sample('api-rollout-outputs', size, size)


def api_rollout(rig: rigs.Rig) -> figures.Samples:
    list(_run(rig, 4))  # to warm up
    for _ in range(rig.sizes.runs):
        yield from _run(rig, rig.sizes.rollout)
