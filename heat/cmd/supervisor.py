# SPDX-License-Identifier: Apache-2.0

"""``heat-manage supervisor``, which shows what the supervisor is doing."""

import argparse
from collections import abc
import datetime

from oslo_config import cfg
from oslo_utils import timeutils

from heat.cmd import online_migrations
from heat.common import context
from heat.common.i18n import _
from heat.common import timeutils as heat_timeutils
from heat.db.software import engines
from heat.db.software import leases
from heat.db.software import recoveries
from heat.db.software import runs
from heat.engine.software.rules import states


def add_parser(
        subparsers: 'argparse._SubParsersAction[argparse.ArgumentParser]'
) -> None:
    parser = subparsers.add_parser('supervisor')
    parser.set_defaults(func=lambda: show(cfg.CONF.command.limit))
    parser.add_argument('--limit', default=20,
                        type=online_migrations.positive_number,
                        help=_('How many recoveries and open runs to list.'))


def show(limit: int) -> None:
    cnxt = context.get_admin_context()
    lease = leases.get(cnxt, leases.SUPERVISOR)
    if lease and lease.expires_at > timeutils.utcnow():
        print(_('Engine %(id)s has held the lease since %(time)s.')
              % {'id': lease.engine_id, 'time': _cell(lease.taken_at)})
    else:
        print(_('No engine holds the lease.'))
    _table(_('Running engines'), [engine for engine in engines.get_all(cnxt)
                                  if engine.state == engines.RUNNING],
           'id host reachable_at')
    _table(_('Latest recoveries'), recoveries.latest(cnxt, limit),
           'created_at outcome action stack_id stack_name reason')
    _table(_('Oldest open runs'), runs.oldest_in(cnxt, states.OPEN, limit),
           'id state action server_id stack_id resource_name started_at '
           'deadline')


def _table(title: str, records: abc.Iterable[object], columns: str) -> None:
    names = columns.split()
    rows = [[_cell(getattr(record, name)) for name in names]
            for record in records]
    print(f'\n{title}:' if rows else f'\n{title}: {_("none")}')
    widths = [max(map(len, column)) for column in zip(names, *rows)]
    for row in rows and [names, *rows]:
        print('  '.join(map(str.ljust, row, widths)).rstrip())


def _cell(value: object) -> str:
    if isinstance(value, datetime.datetime):
        return str(heat_timeutils.isotime(value))
    # Users choose some of these, and must not control the terminal.
    return ''.join(each if each.isprintable() else '?'
                   for each in str(value or '-'))
