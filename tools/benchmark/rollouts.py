# SPDX-License-Identifier: Apache-2.0

"""One script on many servers, with no stack, from request to result."""

from collections import abc
from typing import Any

from tools.benchmark import answering
from tools.benchmark import figures
from tools.benchmark import meter
from tools.benchmark import rig as rigs
from tools.benchmark import templates

Json = dict[str, Any]

# The API's default.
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


def _roll_out(rig: rigs.Rig, agents: answering.Agents,
              server_ids: list[str]) -> list[Json]:
    rollout = start(rig, server_ids, _PARALLEL)
    agents.until('the rollout', lambda: show(rig, rollout)['status']
                 != 'IN_PROGRESS', pause=1)
    runs = history(rig, rollout)
    if [run['state'] for run in runs] != ['SUCCEEDED'] * len(server_ids):
        raise meter.BenchmarkError('A run did not succeed.')
    return runs


def _run(rig: rigs.Rig, size: int) -> figures.Samples:
    servers = rig.servers(size)
    ids = [server.server_id for server in servers]
    with (rig.measuring('api-rollout') as with_outputs,
          answering.Agents(rig, servers) as agents):
        with rig.cloud.metering() as usage:
            runs = _roll_out(rig, agents, ids)
        for run in runs:
            rig.request('GET', f'/software_runs/{run["id"]}')
    agents.expect(size)
    yield usage.sample('api-rollout', size, size)
    yield with_outputs.sample('api-rollout-outputs', size, size)


def api_rollout(rig: rigs.Rig) -> figures.Samples:
    list(_run(rig, 4))  # to warm up
    for _ in range(rig.sizes.runs):
        yield from _run(rig, rig.sizes.rollout)


def by_tags(rig: rigs.Rig) -> figures.Samples:
    """Start a rollout to a tenth of a fleet, and to all of it."""
    ids, config_id = list(rig.registered(rig.sizes.fleet)), _new_config(rig)
    for tags, tagged in (('["all"]', ids), ('["all", "tenth"]', ids[::10])):
        rig.database.rows('UPDATE software_server SET tags = :tags WHERE id '
                          'IN :ids', tags=tags, ids=tagged)
    for tag, size in (('tenth', len(ids[::10])), ('all', len(ids))):
        for _ in range(rig.sizes.runs):
            with rig.measuring(f'by-tags-{tag}') as usage:
                rollout = rig.request('POST', '/software_rollouts', json={
                    'config_id': config_id, 'tags': [tag], 'max_parallel': 1,
                })['software_rollout']
            rig.request('POST', f'/software_rollouts/{rollout["id"]}/cancel')
            if rollout['total'] != size:
                raise meter.BenchmarkError('The wrong servers were chosen.')
            yield usage.sample(f'by-tags-{tag}', size, 1, 1000 * usage.seconds)
