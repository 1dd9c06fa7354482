# SPDX-License-Identifier: Apache-2.0

"""The CPU time of one request: a poll, or a signal."""

from collections import abc
import functools
import itertools
import time
import uuid

from heat_sandbox import settings
from tools.benchmark import copies
from tools.benchmark import figures
from tools.benchmark import guest
from tools.benchmark import meter
from tools.benchmark import rig as rigs
from tools.benchmark import templates

_Request = abc.Callable[[], object]
_WARM_UP = 3


def _cost(rig: rigs.Rig, name: str, size: int,
          requests: abc.Iterator[_Request], queued: bool = False,
          processes: str = '', most: int | None = None) -> figures.Samples:
    """Make requests one by one, until the time is up or `most` are made.

    Stock Heat queues the work of a signal. Letting it pile up would add the
    cost of contention.
    """
    for request in itertools.islice(requests, _WARM_UP):
        request()
    for _ in range(rig.sizes.runs):
        count = 0
        with rig.measuring(name, processes) as usage:
            deadline = time.monotonic() + rig.sizes.seconds
            for request in itertools.islice(requests, most):
                request()
                count += 1
                if queued:
                    rig.cloud.settle()
                if time.monotonic() > deadline:
                    break
            rig.cloud.settle()
        if not count:
            raise meter.BenchmarkError(f'The size is too small for {name}.')
        yield usage.sample(name, size, count)


def floors(rig: rigs.Rig) -> figures.Samples:
    rig.start('floor-engine', 'floor-api')
    url = f'http://{settings.HOST}:{rig.cloud.floor_port}'
    requests: dict[str, _Request] = {
        'floor-select': lambda: guest.send('GET', f'{url}/select'),
        'floor-rpc': lambda: guest.send('GET', f'{url}/rpc'),
        'floor-poll': lambda: guest.head_and_get(f'{url}/select')}
    try:
        for name, request in requests.items():
            yield from _cost(rig, name, 0, itertools.repeat(request),
                             processes='floor-')
    finally:
        rig.stop('floor-engine', 'floor-api')


def _polled(rig: rigs.Rig) -> dict[str, guest.Guest]:
    """Make a large stack, with a server named after each transport."""
    resources = {name: templates.server(name) for name in (
        rig.transports.poll, 'POLL_SERVER_CFN', 'POLL_SERVER_HEAT')}
    resources |= templates.deployments(1, 'NO_SIGNAL')
    stack = rig.create(resources)
    copies.grow_stack(rig.database, stack, 'deployment0',
                      rig.sizes.polled - len(resources))
    if not rig.stock:
        copies.renumber_servers(rig.database, stack)
    servers = rig.guests(stack)
    for server in servers.values():
        config = rig.heat.software_configs.create(name='c', **templates.SCRIPT)
        rig.heat.software_deployments.create(
            config_id=config.id, server_id=server.server_id, action='CREATE',
            status='COMPLETE', status_reason='Done')
        rig.until('a poll to return its config', server.poll)
    return servers


def _poll_cost(rig: rigs.Rig, name: str, transport: str) -> figures.Samples:
    server = rig.fixture(_polled)[transport]
    return _cost(rig, name, rig.sizes.polled, itertools.repeat(server.poll))


def poll(rig: rigs.Rig) -> figures.Samples:
    return _poll_cost(rig, 'poll', rig.transports.poll)


def poll_stock(rig: rigs.Rig) -> figures.Samples:
    yield from _poll_cost(rig, 'poll-cfn', 'POLL_SERVER_CFN')
    yield from _poll_cost(rig, 'poll-heat', 'POLL_SERVER_HEAT')


def handle(rig: rigs.Rig) -> figures.Samples:
    """Signal a handle among deployments whose outputs another resource reads.

    Stock Heat makes a call for each output that it has not cached. It has
    cached none while deployments run, nor ever on the legacy engine.
    """
    size = rig.sizes.signalled
    stack = rig.create(templates.with_reader(templates.padded(
        {'handle': templates.handle(rig.transports.handle)}, size - 1)))
    attributes = rig.heat.resources.get(stack, 'handle').attributes
    headers = {'X-Auth-Token': attributes['token']} if rig.stock else {}
    sent: set[str] = set()

    def request() -> None:
        # A few ids in turn, so that the faster side does not store more.
        member = f'member{next(numbers) % 10}'
        guest.send('POST', attributes['endpoint'], headers=headers,
                   json={'id': member, 'status': 'SUCCESS',
                         'data': str(uuid.uuid4())})
        sent.add(member)

    numbers = itertools.count()
    requests = itertools.repeat(request)
    yield from _cost(rig, 'handle-cached', size, requests, rig.stock)
    # An output that is missing would take stock Heat a second call.
    rig.database.rows(
        'UPDATE software_deployment d JOIN resource r ON d.id = '
        'r.nova_instance SET output_values = :outputs, attr_data_id = NULL '
        'WHERE r.stack_id = :stack',
        stack=stack, outputs='{"deploy_stdout": "done"}')
    yield from _cost(rig, 'handle', size, requests, rig.stock)
    if not sent <= set(rig.heat.resources.metadata(stack, 'handle')):
        raise meter.BenchmarkError('The handle did not record its signals.')


def _waiting(rig: rigs.Rig) -> list[str]:
    """Leave deployments waiting, and return the ids of their configs."""
    earlier = rig.runs('IN_PROGRESS').keys()
    stack = rig.begin(templates.deployments(rig.sizes.signalled,
                                            rig.transports.signal))

    def runs() -> list[str]:
        rig.complete(stack)  # raises if it has failed
        return list(rig.runs('IN_PROGRESS').keys() - earlier)

    rig.until('the deployments', lambda: len(runs()) == rig.sizes.signalled)
    time.sleep(2)  # the last one is still being published
    return runs()


def signal(rig: rigs.Rig) -> figures.Samples:
    """Measure the request, without the waiting or the work that follows.

    A third engine serves it, after the two that were waiting are killed. It
    starts first, or it would find their stack abandoned and fail it.
    """
    configs = [rig.heat.software_configs.get(config_id).to_dict()
               for config_id in _waiting(rig)]
    sent = set()

    def request(config: guest.Config) -> None:
        if not guest.signal(config):
            raise meter.BenchmarkError('A signal was refused.')
        sent.add(config['id'])

    rig.start('heat-engine-3')
    time.sleep(3)  # while it looks for abandoned stacks
    rig.stop(*rigs.ENGINES)
    try:
        yield from _cost(
            rig, 'signal', len(configs),
            (functools.partial(request, each) for each in configs), rig.stock,
            most=max(len(configs) - _WARM_UP, 0) // rig.sizes.runs)
        if not sent <= rig.runs('COMPLETE').keys():
            raise meter.BenchmarkError('A signal was not recorded.')
    finally:
        rig.stop('heat-engine-3')
        rig.start(*rigs.ENGINES)
