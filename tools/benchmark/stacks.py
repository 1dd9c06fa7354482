# SPDX-License-Identifier: Apache-2.0

"""What stacks of deployments take, when their servers answer at once."""

from collections import abc

from tools.benchmark import answering
from tools.benchmark import figures
from tools.benchmark import meter
from tools.benchmark import rig as rigs
from tools.benchmark import templates

_CYCLE = ('CREATE', 'UPDATE', 'DELETE')


def _cycle(rig: rigs.Rig, label: str, size: int,
           last: str = 'DELETE') -> abc.Iterator[tuple[str, meter.Usage]]:
    """Create a group, run it again by an update, and delete it."""
    servers = rig.servers(size)
    ids = [server.server_id for server in servers]
    for action in _CYCLE[:_CYCLE.index(last) + 1]:
        name = f'{label}-{action.lower()}'
        with (rig.measuring(name) as usage,
              answering.Agents(rig, servers) as agents):
            if action == 'CREATE':
                stack = rig.begin(templates.group(ids, rig.transports.signal))
            elif action == 'UPDATE':
                rig.begin_update(stack, templates.group(
                    ids, rig.transports.signal, version=2))
            else:
                rig.heat.stacks.delete(stack)
            agents.until(name, lambda: rig.complete(stack, action), 0.1)
        agents.expect(0 if action == 'DELETE' else size)
        yield name, usage


def _last_action(rig: rigs.Rig) -> str:
    """Stock Heat is compared with ours only as it creates."""
    return 'CREATE' if rig.stock else 'DELETE'


def warm_up(rig: rigs.Rig) -> None:
    """Have each engine import its modules and compile its statements."""
    list(_cycle(rig, 'warm-up', 4, _last_action(rig)))


def _groups(rig: rigs.Rig, label: str, size: int) -> figures.Samples:
    rig.fixture(warm_up)
    for _ in range(rig.sizes.runs):
        for name, usage in _cycle(rig, label, size, _last_action(rig)):
            yield usage.sample(name, size, size)
            yield figures.Sample(f'{name}-time', usage.seconds, size)


def group(rig: rigs.Rig) -> figures.Samples:
    return _groups(rig, 'group', rig.sizes.group)


def large_group(rig: rigs.Rig) -> figures.Samples:
    return _groups(rig, 'large-group', rig.sizes.large_group)


def rollout(rig: rigs.Rig) -> figures.Samples:
    size = rig.sizes.rollout
    rig.fixture(warm_up)
    for _ in range(rig.sizes.runs):
        for _name, usage in _cycle(rig, 'rollout', size, 'CREATE'):
            yield usage.sample('rollout', size, size, usage.seconds)


def chain(rig: rigs.Rig) -> figures.Samples:
    links = rig.sizes.links
    rig.fixture(warm_up)
    for _ in range(rig.sizes.runs):
        server, = rig.servers(1)
        with (rig.measuring('chain') as usage,
              answering.Agents(rig, [server], pause=0.02) as agents):
            stack = rig.begin(templates.chain(server.server_id, links,
                                              rig.transports.signal))
            agents.until('the chain', lambda: rig.complete(stack))
        agents.expect(links)
        yield usage.sample('chain', links, links, 1000 * usage.seconds / links)
