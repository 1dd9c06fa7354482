# SPDX-License-Identifier: Apache-2.0

"""Large fixtures, made in seconds by copying rows that Heat wrote.

The functions that return text return SQL, for ``Database.copy``.
"""

import json
import math
from urllib import parse
import uuid
import zlib

from tools.benchmark import database as databases

# Each copied stack has ten servers, with nine deployments on each.
_STACK_SIZE, _SERVERS, _DEPLOYMENTS = 100, 10, 9
MEASURED = 'measured'
_WEEK = 7 * 24 * 3600


def nth_id(kind: str, number: str = 'seq', among: int = 10000) -> str:
    """Make UUIDs that are spread out as random ones are, but ascend.

    Inserting in the order of each index is many times quicker.
    """
    start = f'({number}) % {among} * {2**32 // among}'
    return (f"CONCAT(LOWER(LPAD(HEX({start}), 8, '0')), "
            f"'-{zlib.crc32(kind.encode()) % 2**16:04x}-4000-8000-', "
            f"LPAD({number}, 12, '0'))")


def _past(among: int) -> str:
    """Spread times over the last week, which pruning leaves alone."""
    return (f'UTC_TIMESTAMP() - INTERVAL ({among} - seq) * {_WEEK / among:f} '
            f'SECOND')


def grow_stack(database: databases.Database, stack: str, name: str,
               copies: int) -> None:
    """Copy a resource in a stack's template and rows, for reading only."""
    original = database.original('resource', stack_id=stack, name=name)
    template_id = original['current_template_id']
    template = json.loads(
        database.original('raw_template', id=template_id)['template'])
    template['resources'] |= {f'{name}-{number}': template['resources'][name]
                              for number in range(copies)}
    database.rows('UPDATE raw_template SET template = :text WHERE id = :id',
                  text=json.dumps(template), id=template_id)
    database.copy('resource', original, range(copies), id='NULL',
                  name="CONCAT(:name, '-', seq)", uuid='UUID()',
                  nova_instance='UUID()')


def servers(database: databases.Database, stack: str, kind: str,
            numbers: range, into: str = ':stack_id') -> None:
    """Copy a stack's "server". As with Nova, an ID is not its row's UUID."""
    original = database.original('resource', stack_id=stack, name='server')
    last, = database.row('SELECT MAX(id) FROM resource')
    row_id = f'seq - {numbers.start} + {last + 1}'
    name, row_uuid = "CONCAT('server', seq)", nth_id(f'{kind} row')
    database.copy('resource', original, numbers, id=row_id, name=name,
                  uuid=row_uuid, nova_instance=nth_id(kind), stack_id=into,
                  root_stack_id=into,
                  rsrc_metadata=f'REPLACE(:rsrc_metadata, :uuid, {row_uuid})')
    for data in database.rows('SELECT * FROM resource_data WHERE '
                              'resource_id = :id', id=original['id']):
        database.copy('resource_data', data._mapping, numbers, id='NULL',
                      resource_id=row_id)
    database.copy('software_server', database.original(
        'software_server', resource_id=original['id']), numbers,
        id=nth_id(kind), resource_id=row_id, name=name)


def registered(database: databases.Database, server_id: str, url: str,
               numbers: range) -> dict[str, str]:
    """Copy a registered server. Map each ID to a URL with its own token."""
    token = str(parse.urlsplit(url).password)
    start = token[:-len(server_id)]
    original = database.original('software_server', id=server_id)
    database.copy('software_server', original | {'token_digest': start},
                  numbers, id=nth_id(MEASURED), name='CONCAT(:name, seq)',
                  token_digest=f'SHA2(CONCAT(:token_digest, '
                               f'{nth_id(MEASURED)}), 256)')
    return {copy: url.replace(server_id, copy).replace(token, start + copy)
            for copy, in database.rows(
                f'SELECT {nth_id(MEASURED)} '
                f'FROM seq_{numbers[0]}_to_{numbers[-1]}')}


def renumber_servers(database: databases.Database, stack: str) -> None:
    """Give a stack's servers IDs that, like Nova's, are not their UUIDs."""
    for row_id, in database.rows(
            'SELECT r.id FROM resource r JOIN software_server ON resource_id '
            '= r.id WHERE stack_id = :stack', stack=stack):
        values = {'row': row_id, 'new': str(uuid.uuid4())}
        database.rows('UPDATE resource SET nova_instance = :new '
                      'WHERE id = :row', **values)
        database.rows('UPDATE software_server SET id = :new '
                      'WHERE resource_id = :row', **values)


class Filler:
    """What a large cloud has stored, as copies of one small stack.

    The stacks and half of the past runs are in that stack's project. The
    other half were on the first servers of the kind MEASURED, in `project`.
    """

    def __init__(self, database: databases.Database, stack: str, project: str,
                 resources: int, past_runs: int) -> None:
        self._database, self._stack, self._project = database, stack, project
        self._stacks = math.ceil(resources / _STACK_SIZE)
        self._deployments = self._stacks * _SERVERS * _DEPLOYMENTS
        self._runs_of_each = past_runs / 2 / self._deployments
        self._filled = 0

    def fill(self, share: float = 1) -> None:
        start, stop = self._filled, math.ceil(share * self._stacks)
        if stop <= start:
            return

        def numbers(in_a_stack: float) -> range:
            return range(round(start * in_a_stack), round(stop * in_a_stack))

        database = self._database
        database.copy('stack', database.original('stack', id=self._stack),
                      numbers(1), id=nth_id('stack'),
                      name="CONCAT('copy', seq)")
        servers(database, self._stack, 'server', numbers(_SERVERS),
                into=nth_id('stack', f'seq DIV {_SERVERS}'))
        self._copy_deployments(numbers(_SERVERS * _DEPLOYMENTS))
        self._copy_past_runs(
            numbers(_SERVERS * _DEPLOYMENTS * self._runs_of_each))
        database.rows('ANALYZE TABLE stack, resource, resource_data, '
                      'software_server, software_config, software_deployment, '
                      'software_run')
        self._filled = stop

    def _run(self, deployment: str, among: int,
             servers: str = 'server') -> dict[str, str]:
        """Give the columns of a run of the deployment with that number."""
        server = f'{deployment} DIV {_DEPLOYMENTS}'
        stack = nth_id('stack', f'{server} DIV {_SERVERS}')
        return {'deployment_id': nth_id(f'{servers} deployment', deployment,
                                        self._deployments),
                'server_id': nth_id(servers, server), 'stack_id': stack,
                'root_stack_id': stack,
                'resource_name': f"CONCAT('deployment', {deployment})",
                **dict.fromkeys(('created_at', 'started_at', 'ended_at'),
                                _past(among))}

    def _copy_deployments(self, numbers: range) -> None:
        database, among = self._database, self._deployments
        resource = database.original('resource', stack_id=self._stack,
                                     name='deployment')
        deployment = database.original('software_deployment',
                                       id=resource['nova_instance'])
        run = self._run('seq', among)
        config_id = nth_id('config', among=among)
        database.copy('resource', resource, numbers, id='NULL',
                      name=run['resource_name'], stack_id=run['stack_id'],
                      root_stack_id=run['stack_id'], uuid=run['deployment_id'],
                      nova_instance=run['deployment_id'])
        database.copy('software_config', database.original(
            'software_config', id=deployment['config_id']), numbers,
            id=config_id)
        database.copy('software_deployment', deployment, numbers,
                      id=run['deployment_id'], config_id=config_id,
                      server_id=run['server_id'], created_at=run['created_at'])
        database.copy('software_run', database.original(
            'software_run', stack_id=self._stack), numbers, **run,
            id=nth_id('latest run', among=among), config_id=config_id)

    def _copy_past_runs(self, numbers: range) -> None:
        among = math.ceil(self._runs_of_each * self._deployments)
        past = self._database.original('software_run', stack_id=self._stack)
        past |= {'is_latest': False, 'is_last_attempt': False}
        for kind, project in (('server', past['project_id']),
                              (MEASURED, self._project)):
            self._database.copy(
                'software_run', past | {'project_id': project}, numbers,
                **self._run(f'(seq * {self._deployments} DIV {among})', among,
                            kind),
                id=nth_id(f'{kind} run', among=among),
                config_id=nth_id(f'{kind} config', among=among))
