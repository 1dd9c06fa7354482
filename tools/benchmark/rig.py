# SPDX-License-Identifier: Apache-2.0

"""One side of the comparison: its cloud, and the fixtures made on it."""

from collections import abc
from concurrent import futures
import contextlib
import dataclasses
import datetime
import functools
import itertools
import json
import time
from typing import Any, TypeVar

from tools.benchmark import copies
from tools.benchmark import database
from tools.benchmark import figures
from tools.benchmark import guest
from tools.benchmark import meter
from tools.benchmark import profiler
from tools.benchmark import templates

ENGINES = ('heat-engine-1', 'heat-engine-2')

_T = TypeVar('_T')
_SERVERS_IN_A_STACK = 100


def _size(default: int, meaning: str) -> int:
    return dataclasses.field(default=default, metadata={'help': meaning})


@dataclasses.dataclass(frozen=True)
class Sizes:
    runs: int = _size(3, 'runs of each measure but the soak')
    resources: int = _size(100000, 'resource rows, on all sides but stock')
    history: int = _size(1000000, 'past runs in it')
    polled: int = _size(200, 'resources in the stack that is polled')
    signalled: int = _size(100, 'resources in the stacks that are signalled')
    links: int = _size(10, 'deployments in the chain')
    group: int = _size(100, 'members of a group')
    large_group: int = _size(1000, 'members of the large one')
    rollout: int = _size(200, 'servers in a rollout, by a stack or the API')
    page: int = _size(100, 'items on a page')
    waiting: int = _size(2000, 'runs that wait in stacks')
    window: int = _size(60, 'seconds for which waiting is watched')
    fleet: int = _size(10000, 'servers in the soak, and runs that wait in '
                              'rollouts')
    interval: int = _size(30, "seconds between a server's polls in the soak")
    parallel: int = _size(10000, "max_parallel of the soak's rollout")
    idle_agents: int = _size(100, 'real agents, of which one gets a script')
    busy_agents: int = _size(50, 'real agents that all get one')
    seconds: int = _size(3, 'seconds for which a request is repeated')
    patience: int = _size(900, 'seconds to wait for any one thing')


class Rig:
    def __init__(self, side: str, cloud: meter.MeteredCloud, sizes: Sizes,
                 profiled: abc.Sequence[str] = ()) -> None:
        self.side, self.cloud, self.sizes = side, cloud, sizes
        self.stock = side == figures.STOCK
        self.transports = templates.STOCK if self.stock else templates.URLS
        self.heat = cloud.heat()
        self.project = str(cloud.session().get_project_id())
        self.database = database.Database(str(cloud.settings.options.database))
        cloud.database_process = self.database.process()
        self._profiled = profiled
        self._session = functools.cache(cloud.session)
        self._numbers = itertools.count()
        self._fixtures: dict[object, Any] = {}
        self._shared_servers: list[guest.Guest] = []
        self._servers_copied = 0

    def fixture(self, build: abc.Callable[['Rig'], _T]) -> _T:
        """Build something once, for all the measures that need it."""
        if build not in self._fixtures:
            self._fixtures[build] = build(self)
        built: _T = self._fixtures[build]
        return built

    def fill(self, share: float = 1) -> None:
        """Bring the tables to that share of the size of a large cloud's."""
        self.fixture(_filler).fill(share)

    @contextlib.contextmanager
    def measuring(self, label: str,
                  processes: str = '') -> abc.Iterator[meter.Usage]:
        self.cloud.settle()
        with self.profiling(label), self.cloud.metering(processes) as usage:
            yield usage

    @contextlib.contextmanager
    def profiling(self, label: str) -> abc.Iterator[None]:
        with contextlib.ExitStack() as stack:
            for process in self.cloud.started():
                if process.name.startswith(tuple(self._profiled)):
                    name = f'{self.side}-{label}-{process.name}.stacks'
                    stack.enter_context(profiler.sampling(
                        process, figures.FOLDER / 'profiles' / name))
            yield

    def request(self, verb: str, path: str, user: str = 'demo',
                **options: Any) -> Any:
        response = self._session(user).request(
            path, verb, endpoint_filter={'service_type': 'orchestration'},
            headers={'Accept': 'application/json'}, log=False, **options)
        return response.json() if response.content else None

    def supervisor(self, since: float = 0) -> str | None:
        """Name the engine that has the lease, if it took it since then."""
        found = self.database.rows(
            'SELECT host FROM engine_lease JOIN engine_worker w ON w.id = '
            "engine_id WHERE name = 'supervisor' AND taken_at >= :since",
            since=datetime.datetime.fromtimestamp(since, datetime.UTC))
        return str(found[0].host) if found else None

    def runs(self, status: str) -> dict[str, str]:
        """Map the config id of each run in this state to its server."""
        return dict(self.database.rows(
            'SELECT config_id, server_id FROM software_deployment WHERE '
            'tenant = :project AND status = :status',
            project=self.project, status=status))

    def until(self, what: str, condition: abc.Callable[[], object],
              pause: float = 0.1) -> None:
        deadline = time.monotonic() + self.sizes.patience
        while not condition():
            if time.monotonic() > deadline:
                raise meter.BenchmarkError(f'Gave up waiting for {what}.')
            time.sleep(pause)

    def begin(self, resources: templates.Resources, heat: Any = None) -> str:
        created = (heat or self.heat).stacks.create(
            stack_name=f'stack{next(self._numbers)}',
            template=_template(resources))
        return str(created['stack']['id'])

    def begin_update(self, stack: str, resources: templates.Resources) -> None:
        self.heat.stacks.update(stack, template=_template(resources))

    def complete(self, stack: str, action: str = 'CREATE') -> bool:
        """Tell if the action is done. It is an error if it has failed."""
        current, status, reason = self.database.row(
            'SELECT action, status, status_reason FROM stack WHERE id = :id',
            id=stack)
        if status == 'FAILED':
            raise meter.BenchmarkError(f'A stack failed: {reason}')
        return (current, status) == (action, 'COMPLETE')

    def create(self, resources: templates.Resources, heat: Any = None) -> str:
        stack = self.begin(resources, heat)
        self.until('a stack', lambda: self.complete(stack), pause=0.01)
        return stack

    def guests(self, stack: str) -> dict[str, guest.Guest]:
        """Play each server of a stack."""
        url = self.cloud.settings.url('heat-api')
        found = self.database.rows(
            'SELECT name, nova_instance, rsrc_metadata FROM resource WHERE '
            'stack_id = :id', id=stack)
        return {name: guest.Guest(server_id, config, url)
                for name, server_id, metadata in found
                if (config := (json.loads(metadata or 'null') or {}).get(
                    'os-collect-config'))}

    def servers(self, count: int) -> list[guest.Guest]:
        """Return so many servers of stacks, with no deployments."""
        if not self.stock:
            return self._copied_servers(count)
        # Stock Heat loads a server's stack, so its servers are real.
        batches = [templates.servers(min(left, _SERVERS_IN_A_STACK),
                                     self.transports.poll)
                   for left in range(count - len(self._shared_servers), 0,
                                     -_SERVERS_IN_A_STACK)]
        with futures.ThreadPoolExecutor(2) as pool:
            for stack in pool.map(self.create, batches):
                self._shared_servers += self.guests(stack).values()
        servers = self._shared_servers[:count]
        self.database.rows(
            'DELETE FROM software_deployment WHERE server_id IN :ids',
            ids=[server.server_id for server in servers])
        return servers

    def _copied_servers(self, count: int) -> list[guest.Guest]:
        stack = self.fixture(_one_server)
        numbers = self._server_numbers(count)
        copies.servers(self.database, stack, copies.MEASURED, numbers)
        guests = self.guests(stack)
        return [guests[f'server{number}'] for number in numbers]

    def registered(self, count: int) -> dict[str, str]:
        """Map the IDs of so many new servers with no stack to their URLs."""
        first = self.request('POST', '/software_servers',
                             json={'name': 'machine'})['software_server']
        guest.head_and_get(first['poll_url'])
        return copies.registered(self.database, first['id'], first['poll_url'],
                                 self._server_numbers(count))

    def _server_numbers(self, count: int) -> range:
        self._servers_copied += count
        return range(self._servers_copied - count, self._servers_copied)

    def start(self, *names: str) -> None:
        for process in [self.cloud.start(name) for name in names]:
            process.wait_until_ready()

    def stop(self, *names: str) -> None:
        for name in names:
            self.cloud.process(name).stop()


def _one_server(rig: Rig) -> str:
    return rig.create({'server': templates.server(rig.transports.poll)})


def _filler(rig: Rig) -> copies.Filler:
    stack = rig.create(templates.deployed_server(), rig.cloud.heat('other'))
    return copies.Filler(rig.database, stack, rig.project, rig.sizes.resources,
                         rig.sizes.history)


def _template(resources: templates.Resources) -> dict[str, object]:
    return {'heat_template_version': 'wallaby', 'resources': resources}
