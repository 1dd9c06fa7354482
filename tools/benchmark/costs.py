# SPDX-License-Identifier: Apache-2.0

"""The CPU time of a poll, a signal and a wait."""

from collections import abc
import functools
import itertools
import time
import uuid

from tools.benchmark import figures
from tools.benchmark import guest
from tools.benchmark import meter
from tools.benchmark import rig as rigs
from tools.benchmark import templates

_Request = abc.Callable[[], object]
_WARM_UP = 3
# Twice the default wait_check_interval, so that slow checks are counted.
_TWO_SLOW_CHECKS = 120


def _cost(rig: rigs.Rig, name: str, size: int,
          requests: abc.Iterator[_Request], queued: bool = False,
          processes: str = '') -> figures.Figures:
    """Make requests one by one, until they or the time run out.

    Stock Heat queues the work of a signal. Letting it pile up would add the
    cost of contention.
    """
    for request in itertools.islice(requests, _WARM_UP):
        request()
    rig.cloud.settle()
    count = 0
    with rig.profiling(name), rig.cloud.metering(processes) as usage:
        deadline = time.monotonic() + rig.sizes.seconds
        for request in requests:
            request()
            count += 1
            if queued:
                rig.cloud.settle()
            if time.monotonic() > deadline:
                break
        rig.cloud.settle()
    if not count:
        raise meter.BenchmarkError(f'The size is too small for {name}.')
    return {name: figures.Figure(usage.cpu_ms / count, size,
                                 [calls / count for calls in usage.calls])}


def floors(rig: rigs.Rig) -> figures.Figures:
    rig.start('floor-engine', 'floor-api')
    url = (rig.cloud.folder / 'floor.url').read_text()
    found: figures.Figures = {}
    try:
        for kind in ('select', 'rpc'):
            request = functools.partial(guest.send, 'GET', f'{url}/{kind}')
            found |= _cost(rig, f'floor-{kind}', 0, itertools.repeat(request),
                           processes='floor-')
    finally:
        rig.stop('floor-engine', 'floor-api')
    return found


def _servers(rig: rigs.Rig, size: int, *transports: str) -> str:
    """Make a stack with a server for each transport, named after it."""
    return rig.create(templates.padded(
        {name: templates.server(name) for name in transports}, size))


def _polled(rig: rigs.Rig, stack: str) -> dict[str, guest.Guest]:
    """Give each server of the stack one config."""
    guests = rig.guests(stack)
    for server in guests.values():
        config = rig.heat.software_configs.create(name='c', **templates.SCRIPT)
        rig.heat.software_deployments.create(
            config_id=config.id, server_id=server.server_id, action='CREATE',
            status='COMPLETE', status_reason='Done')
        if len(server.poll()) != 1:
            raise meter.BenchmarkError('A poll does not return its config.')
    return guests


def _large_stack(rig: rigs.Rig) -> dict[str, guest.Guest]:
    return _polled(rig, _servers(rig, rig.sizes.polled, rig.transports.poll,
                                 'POLL_SERVER_CFN', 'POLL_SERVER_HEAT'))


def _poll_cost(rig: rigs.Rig, name: str, size: int,
               server: guest.Guest) -> figures.Figures:
    return _cost(rig, name, size, itertools.repeat(server.poll))


def poll(rig: rigs.Rig) -> figures.Figures:
    transport = rig.transports.poll
    return (_poll_cost(rig, 'poll-one', 1,
                       _polled(rig, _servers(rig, 1, transport))[transport])
            | _poll_cost(rig, 'poll-large', rig.sizes.polled,
                         rig.fixture(_large_stack)[transport]))


def poll_huge(rig: rigs.Rig) -> figures.Figures:
    stack = _servers(rig, 3, rig.transports.poll)
    rig.copy_resource(stack, 'deployment0', rig.sizes.huge - 3)
    server, = _polled(rig, stack).values()
    return _poll_cost(rig, 'poll-huge', rig.sizes.huge, server)


def poll_stock(rig: rigs.Rig) -> figures.Figures:
    servers, size = rig.fixture(_large_stack), rig.sizes.polled
    return (_poll_cost(rig, 'poll-cfn', size, servers['POLL_SERVER_CFN'])
            | _poll_cost(rig, 'poll-heat', size, servers['POLL_SERVER_HEAT']))


def handle(rig: rigs.Rig) -> figures.Figures:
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
    found = _cost(rig, 'handle-cached', size, requests, rig.stock)
    # An output that is missing would take stock Heat a second call.
    rig.rows('UPDATE software_deployment d JOIN resource r ON d.id = '
             'r.nova_instance SET output_values = :outputs, '
             'attr_data_id = NULL WHERE r.stack_id = :stack',
             stack=stack, outputs='{"deploy_stdout": "done"}')
    found |= _cost(rig, 'handle', size, requests, rig.stock)
    if not sent <= set(rig.heat.resources.metadata(stack, 'handle')):
        raise meter.BenchmarkError('The handle did not record its signals.')
    return found


def _waiting(rig: rigs.Rig) -> list[str]:
    """Leave deployments waiting, and return the ids of their configs."""
    earlier = rig.runs('IN_PROGRESS').keys()
    stack = rig.begin(templates.deployments(rig.sizes.waiting,
                                            rig.transports.signal))

    def runs() -> list[str]:
        rig.complete(stack)  # raises if it has failed
        return list(rig.runs('IN_PROGRESS').keys() - earlier)

    rig.until('the deployments', lambda: len(runs()) == rig.sizes.waiting)
    time.sleep(2)  # the last one is still being published
    return runs()


def _cost_of_a_second(rig: rigs.Rig, name: str, size: int,
                      seconds: float) -> figures.Figures:
    with rig.profiling(name), rig.cloud.metering() as usage:
        time.sleep(seconds)
    return {name: figures.Figure(
        usage.cpu_ms / usage.seconds, size,
        [calls / usage.seconds for calls in usage.calls])}


def wait(rig: rigs.Rig) -> figures.Figures:
    """Count all CPU time, including what the idle cloud uses."""
    seconds = 4 * rig.sizes.seconds
    rig.cloud.settle()
    idle = _cost_of_a_second(rig, 'idle', 0, seconds)
    rig.fixture(_waiting)
    return idle | _cost_of_a_second(rig, 'wait', rig.sizes.waiting,
                                    seconds if rig.stock else _TWO_SLOW_CHECKS)


def signal(rig: rigs.Rig) -> figures.Figures:
    """Measure the request, without the waiting or the work that follows.

    A third engine serves it, after the two that were waiting are killed. It
    starts first, or it would find their stack abandoned and fail it.
    """
    configs = [rig.heat.software_configs.get(config_id).to_dict()
               for config_id in rig.fixture(_waiting)]
    sent = set()

    def request(config: guest.Config) -> None:
        if not guest.signal(config):
            raise meter.BenchmarkError('A signal was refused.')
        sent.add(config['id'])

    rig.start('heat-engine-3')
    time.sleep(3)  # while it looks for abandoned stacks
    rig.stop(*rigs.ENGINES)
    try:
        found = _cost(rig, 'signal', rig.sizes.waiting,
                      (functools.partial(request, each) for each in configs),
                      rig.stock)
        if not sent <= rig.runs('COMPLETE').keys():
            raise meter.BenchmarkError('A signal was not recorded.')
    finally:
        rig.stop('heat-engine-3')
        rig.start(*rigs.ENGINES)
    return found
