# SPDX-License-Identifier: Apache-2.0

"""What Heat sends on the message bus about runs, rollouts and servers.

Their listeners serve every project, so they hold no text from a script.
"""

from collections import abc
import datetime
from typing import Any

from heat.common import context
from heat.common import timeutils
from heat.db.software import models
from heat.engine import notification
from heat.engine.software.rules import states


def run_ended(run: models.Run) -> None:
    _send('software_run.end', run.state in states.UNANSWERED
          or run.state == states.State.FAILED, _fields(
              run, 'id', 'project_id', 'deployment_id', 'server_id',
              'server_name', 'stack_id', 'resource_name', 'rollout_id',
              'action', 'state', 'code', 'exit_code', 'started_by',
              'ended_at'))


def rollout_ended(rollout: models.Rollout,
                  ending: abc.Mapping[str, Any]) -> None:
    _send('software_rollout.end', ending['status'] != 'COMPLETE', {
        **_fields(rollout, 'id', 'project_id', 'total', 'started_by'),
        'comment': rollout.settings.get('comment'),
        **{name: ending[name] for name in ('status', 'code', 'ended_at')},
        'counts': dict(ending['counts'])})


def server_changed(server: models.Server, is_silent: bool) -> None:
    _send('software_server.silent' if is_silent else 'software_server.return',
          is_silent, {**_fields(server, 'id', 'project_id', 'name',
                                'last_poll_at'), 'tags': server.tags or []})


def _fields(row: object, *names: str) -> dict[str, object]:
    return {name: getattr(row, name) for name in names}


def _send(event: str, is_bad: bool, payload: dict[str, object]) -> None:
    # The caller's context may hold credentials, and is sent along.
    cnxt = context.RequestContext(project_id=payload['project_id'],
                                  is_admin=False, overwrite=False)
    notification.notify(
        cnxt, event,
        notification.ERROR if is_bad else notification.get_default_level(),
        {name: timeutils.isotime(value)
         if isinstance(value, datetime.datetime) else value
         for name, value in payload.items()},
        retry=1)  # by default, a broker that is down would stop every run
