# SPDX-License-Identifier: Apache-2.0

"""The engine's part in diagnosis: it records polls, and explains runs."""

from collections import abc
import functools
import time
from typing import Any

from oslo_log import log as logging

from heat.common import request_timing
from heat.db import api as db_api
from heat.db import run_notes
from heat.db import server_polls
from heat.engine import api
from heat.engine.deployments import examiner
from heat.engine.deployments import polls
from heat.engine.deployments import runs
from heat.rpc import api as rpc_api

LOG = logging.getLogger(__name__)


class Observer:
    def __init__(self, publish: abc.Callable[[Any, str, Any], None]) -> None:
        self._publish = publish

    def describe(self, cnxt: Any,
                 deployments: abc.Iterable[Any]) -> list[dict[str, Any]]:
        """Format deployments as they are once their deadlines are applied."""
        examiner_of = functools.cache(
            functools.partial(examiner.Examiner, cnxt))
        described = []
        for row in deployments:
            run = runs.Run(cnxt, row)
            server = examiner_of(row.server_id, row.tenant)
            if self._expire(server, run):
                run = runs.Run.load(cnxt, row.id)
            described.append({
                **api.format_software_deployment(run.deployment),
                'diagnosis': server.diagnose(run)})
        return described

    def _expire(self, server: examiner.Examiner, run: runs.Run) -> bool:
        if not server.expire(run):
            return False
        if _is_withdrawn_on_expiry(run):
            row = run.deployment
            self._publish(run.cnxt, row.server_id, row.stack_user_project_id)
        return True

    def polled_by_name(self, cnxt: Any, poll: Any) -> None:
        """Record a poll on one of the transports that name a resource."""
        row = poll.row
        poll.described[rpc_api.RES_METADATA] = self.polled(
            cnxt, row.id, row.server_id, row.tenant, poll.data.get(polls.KEY),
            row.rsrc_metadata)

    def polled(self, cnxt: Any, resource_id: int, server_id: str,
               project_id: str, stored: str | None,
               metadata: dict[str, Any]) -> dict[str, Any]:
        """Record a server's own poll. Return the metadata to serve it."""
        try:
            last = polls.Polls.loads(stored)
            if not all(map(last.served_at, _config_ids(metadata))):
                metadata = self._without_expired(server_id, project_id,
                                                 metadata)
            if latest := last.after(time.time(), request_timing.elapsed(cnxt),
                                    _config_ids(metadata)):
                server_polls.store(cnxt, resource_id, polls.KEY,
                                   latest.dumps())
        except Exception:
            LOG.exception('Could not record a poll of server %s', server_id)
        return metadata

    def _without_expired(self, server_id: str, project_id: str,
                         metadata: dict[str, Any]) -> dict[str, Any]:
        # The server's own credential sees only some of its deployments.
        owner = examiner.as_project(project_id)
        server = examiner.Examiner(owner, server_id, project_id)
        current = [runs.Run(owner, row) for row in
                   db_api.software_deployment_get_all(owner, server_id)]
        gone = [run.deployment.config_id for run in current
                if (self._expire(server, run) or _was_called_off(run))
                and _is_withdrawn_on_expiry(run)]
        return {**metadata, 'deployments': [
            entry for entry in metadata['deployments']
            if entry.get('id') not in gone]} if gone else metadata


def _was_called_off(run: runs.Run) -> bool:
    return runs.is_cancellation(run.deployment.status,
                                run.deployment.status_reason)


def _is_withdrawn_on_expiry(run: runs.Run) -> bool:
    return bool(run_notes.of(run.deployment).get('withdraw'))


def _config_ids(metadata: dict[str, Any]) -> list[str]:
    return [entry['id'] for entry in metadata.get('deployments') or ()
            if isinstance(entry, dict) and 'creation_time' in entry]
