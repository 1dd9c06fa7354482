# SPDX-License-Identifier: Apache-2.0

"""Gathering the facts about runs, and holding them to their deadlines."""

import datetime
import functools
import time
from typing import Any

from heat.common import context
from heat.common import exception
from heat.common.i18n import _
from heat.db import api as db_api
from heat.db import run_notes
from heat.db import server_polls
from heat.engine.deployments import diagnosis
from heat.engine.deployments import polls
from heat.engine.deployments import runs

TIMEOUT, DELIVERY_TIMEOUT = LIMITS = 'timeout', 'delivery_timeout'

# The resource data that each kind of transport leaves on a server.
_PUSHED = ('metadata_put_url', 'metadata_queue_id')
_POLLED = ('user_id', 'poll_url')


def as_project(project_id: str) -> Any:
    """Return a context that sees a project's rows, and nothing else."""
    return context.RequestContext(project_id=project_id, is_admin=False,
                                  overwrite=False)


def published_at(deployment: Any) -> float:
    moment = max(deployment.created_at, deployment.config.created_at)
    return float(moment.replace(tzinfo=datetime.UTC).timestamp())


class Examiner:
    """Looks at the runs on one server, reading each thing once."""

    def __init__(self, cnxt: Any, server_id: str, project_id: str) -> None:
        self._cnxt = cnxt
        self._server_id = server_id
        self._project_id = project_id

    @classmethod
    def of(cls, run: runs.Run) -> 'Examiner':
        return cls(run.cnxt, run.deployment.server_id, run.deployment.tenant)

    @functools.cached_property
    def _data(self) -> dict[str, str]:
        data: dict[str, str] = server_polls.data_of(
            self._cnxt, self._server_id, self._project_id,
            (polls.KEY, *_PUSHED, *_POLLED))
        return data

    @functools.cached_property
    def polls(self) -> polls.Polls:
        return polls.Polls.loads(self._data.get(polls.KEY))

    @property
    def route(self) -> diagnosis.Route:
        if self._data.keys() & _PUSHED:
            return diagnosis.Route.UNSEEN
        return diagnosis.Route.POLLED if self._data else diagnosis.Route.NONE

    @functools.cached_property
    def _running(self) -> str | None:
        """The first unanswered deployment that the last poll brought."""
        if self.polls.last_at not in self.polls.served.values():
            return None
        # The agent goes through them in the order of their names.
        for row in sorted(
                db_api.software_deployment_get_all(self._cnxt,
                                                   self._server_id),
                key=lambda row: row.config.name or ''):
            run = runs.Run(self._cnxt, row)
            if (self.polls.served_at(row.config_id) == self.polls.last_at
                    and run.expects_signal and not run.signalled):
                return str(row.id)
        return None

    def diagnose(self, run: runs.Run) -> dict[str, str | None]:
        row = run.deployment
        busy_with = None if run.signalled else self._running
        return diagnosis.diagnose(diagnosis.Facts(
            row.server_id, row.config_id, row.config.group, published_at(row),
            self.route, self.polls, run.expects_signal, run.signalled,
            run_notes.of(row).get('refusal'),
            None if busy_with == row.id else busy_with))

    def check_delivery_is_seen(self) -> None:
        if self.route is diagnosis.Route.UNSEEN:
            raise exception.Invalid(reason=_(
                '"delivery_timeout" needs a server that polls Heat, and %s '
                'fetches from Swift or Zaqar.') % self._server_id)

    def seconds_left(self, run: runs.Run) -> dict[str, float]:
        """Return the time until each deadline that still applies."""
        row = run.deployment
        notes = run_notes.of(row) if run.waiting else {}
        limits = {name: notes[name] for name in LIMITS if notes.get(name)}
        if DELIVERY_TIMEOUT in limits and self.polls.served_at(row.config_id):
            del limits[DELIVERY_TIMEOUT]
        # The database may have cut a fraction of a second off the start.
        start = published_at(row)
        start += start.is_integer()
        return {name: start + limit - time.time()
                for name, limit in limits.items()}

    def expire(self, run: runs.Run) -> bool:
        """End a run that is past a deadline. Tell whether it was."""
        left = self.seconds_left(run)
        name = min(left, key=left.__getitem__, default=None)
        if name is None or left[name] > 0:
            return False
        limit = run_notes.of(run.deployment)[name]
        run.call_off(f'{runs.TIMED_OUT} ({name}: {limit} s). '
                     f'{self.diagnose(run)["message"]}')
        return True
