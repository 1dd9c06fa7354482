# SPDX-License-Identifier: Apache-2.0

"""Saying which servers an operation went on without."""

from collections import abc

from heat.common import context
from heat.common.i18n import _
from heat.common import inert
from heat.common import listing
from heat.db.deployments import models
from heat.db.deployments import runs as db_runs
from heat.engine.deployments import states

_MOST_NAMED = 10


def names(members: abc.Sequence[str]) -> str:
    return listing.first_few(list(map(inert.line, members)), _MOST_NAMED)


def add_to(reason: str, cnxt: context.RequestContext, stack_id: str,
           by_member: bool = False) -> str:
    """Extend the reason of a stack, or a group, that has completed."""
    causes = {states.Code.UNREACHABLE: _('unreachable'),
              states.Code.FAILURE_TOLERATED: _('failed')}
    runs = db_runs.deferred_in(cnxt, stack_id, causes)
    if not runs:
        return reason

    def name(run: models.Run) -> str:
        return str(run.resource_name if by_member
                   else run.server_name or run.server_id)

    details = [
        f'{cause}: {names(found)}' for code, cause in causes.items()
        if (found := sorted({name(run) for run in runs if run.code == code}))]
    count = len({run.server_id for run in runs})
    servers = (_('1 server was left behind') if count == 1
               else _('%d servers were left behind') % count)
    return f'{reason}. {servers} ({"; ".join(details)})'
