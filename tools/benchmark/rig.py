# SPDX-License-Identifier: Apache-2.0

"""One side of the comparison: its cloud, and the fixtures made on it."""

from collections import abc
from concurrent import futures
import contextlib
import dataclasses
import itertools
import json
import time
from typing import Any, TypeVar
import uuid

import sqlalchemy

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
    polled: int = _size(200, 'resources in the large stack that is polled')
    huge: int = _size(2000, 'resources in the huge one')
    signalled: int = _size(100, 'resources in the stack of the handle')
    waiting: int = _size(100, 'deployments that wait, and are then signalled')
    links: int = _size(10, 'deployments in the chain')
    rollout: int = _size(200, 'servers in the rollout')
    fleet: int = _size(1000, 'servers in the soak and the crowd')
    interval: int = _size(30, "seconds between a server's polls in the soak")
    seconds: int = _size(5, 'seconds for which a request is repeated')
    patience: int = _size(900, 'seconds to wait for any one thing')


class Rig:
    def __init__(self, cloud: meter.MeteredCloud, sizes: Sizes,
                 profiled: abc.Sequence[str] = ()) -> None:
        self.cloud = cloud
        self.sizes = sizes
        self.stock = cloud.settings.options.stock
        self.transports = templates.STOCK if self.stock else templates.URLS
        self.heat = cloud.heat()
        self._database = sqlalchemy.create_engine(
            str(cloud.settings.options.database), isolation_level='AUTOCOMMIT')
        self._profiled = profiled
        self._numbers = itertools.count()
        self._fixtures: dict[object, Any] = {}
        self._fleet: list[guest.Guest] = []

    def fixture(self, build: abc.Callable[['Rig'], _T]) -> _T:
        """Build something once, for all the measures that need it."""
        if build not in self._fixtures:
            self._fixtures[build] = build(self)
        built: _T = self._fixtures[build]
        return built

    @contextlib.contextmanager
    def profiling(self, label: str) -> abc.Iterator[None]:
        side = 'stock' if self.stock else 'ours'
        with contextlib.ExitStack() as stack:
            for process in self.cloud.started():
                if process.name.startswith(tuple(self._profiled)):
                    name = f'{side}-{label}-{process.name}.stacks'
                    stack.enter_context(profiler.sampling(
                        process, figures.FOLDER / 'profiles' / name))
            yield

    def rows(self, query: str, **values: object) -> list[Any]:
        """Go straight to Heat's database, which takes none of Heat's CPU."""
        with self._database.connect() as connection:
            result = connection.execute(sqlalchemy.text(query), values)
            return list(result) if result.returns_rows else []

    def runs(self, status: str) -> dict[str, str]:
        """Map the config id of each run in this state to its server."""
        return dict(self.rows('SELECT config_id, server_id FROM '
                              'software_deployment WHERE status = :status',
                              status=status))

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

    def state(self, stack: str) -> tuple[str, str, str]:
        (action, status, reason), = self.rows(
            'SELECT action, status, status_reason FROM stack WHERE id = :id',
            id=stack)
        return action, status, reason

    def complete(self, stack: str) -> bool:
        """Tell if the stack is done. It is an error if it has failed."""
        _, status, reason = self.state(stack)
        if status == 'FAILED':
            raise meter.BenchmarkError(f'A stack failed: {reason}')
        return status == 'COMPLETE'

    def create(self, resources: templates.Resources, heat: Any = None) -> str:
        stack = self.begin(resources, heat)
        self.until('a stack', lambda: self.complete(stack), pause=0.01)
        return stack

    def copy_resource(self, stack: str, name: str, copies: int) -> None:
        """Grow a stack's template and rows, for reading only.

        Convergence would take time in the square of the size to build it.
        """
        names = [f'{name}-{number}' for number in range(copies)]
        original, = self.rows('SELECT * FROM resource WHERE stack_id = :stack '
                              'AND name = :name', stack=stack, name=name)
        (template_id, text), = self.rows(
            'SELECT id, template FROM raw_template WHERE id = :id',
            id=original.current_template_id)
        template = json.loads(text)
        template['resources'] |= dict.fromkeys(names,
                                               template['resources'][name])
        table = sqlalchemy.table(
            'resource', *map(sqlalchemy.column, original._fields))
        with self._database.connect() as connection:
            connection.execute(
                sqlalchemy.text('UPDATE raw_template SET template = :text '
                                'WHERE id = :id'),
                {'text': json.dumps(template), 'id': template_id})
            connection.execute(table.insert(), [
                {**original._mapping, 'id': None, 'name': each,
                 'uuid': str(uuid.uuid4()), 'nova_instance': str(uuid.uuid4())}
                for each in names])

    def guests(self, stack: str) -> dict[str, guest.Guest]:
        """Play each server of a stack."""
        url = self.cloud.settings.url('heat-api')
        found = self.rows('SELECT name, nova_instance, rsrc_metadata FROM '
                          'resource WHERE stack_id = :id', id=stack)
        return {name: guest.Guest(server_id, config, url)
                for name, server_id, metadata in found
                if (config := (json.loads(metadata or 'null') or {}).get(
                    'os-collect-config'))}

    def fleet(self, count: int) -> list[guest.Guest]:
        """Return so many servers, adding to those that measures share."""
        missing = count - len(self._fleet)
        batches = [templates.servers(min(left, _SERVERS_IN_A_STACK),
                                     self.transports.poll)
                   for left in range(missing, 0, -_SERVERS_IN_A_STACK)]
        with futures.ThreadPoolExecutor(2) as pool:
            for stack in pool.map(self.create, batches):
                self._fleet += self.guests(stack).values()
        return self._fleet[:count]

    def start(self, *names: str) -> None:
        for process in [self.cloud.start(name) for name in names]:
            process.wait_until_ready()

    def stop(self, *names: str) -> None:
        for name in names:
            self.cloud.process(name).stop()


def _template(resources: templates.Resources) -> dict[str, object]:
    return {'heat_template_version': 'wallaby', 'resources': resources}
