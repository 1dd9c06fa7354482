# SPDX-License-Identifier: Apache-2.0

"""Runs that wait in a rollout. Having no deployment yet, they go in bulk."""

from collections import abc
import uuid

from oslo_log import log as logging
from oslo_utils import timeutils

from heat.common import context
from heat.common import storable
from heat.db.software import models
from heat.db.software import rollouts as db_rollouts
from heat.engine.software.rules import states
from heat.engine.software import transactions

LOG = logging.getLogger(__name__)

State = states.State


def rows(rollout: models.Rollout,
         servers: abc.Mapping[str, str | None]) -> list[dict[str, object]]:
    """Make a run for each server, given their IDs and names in order."""
    common = {
        'version': 1, 'project_id': rollout.project_id,
        'rollout_id': rollout.id, 'action': rollout.settings['action'],
        'state': State.QUEUED, 'transitions': [_queuing(rollout)],
        'created_at': rollout.created_at, 'started_at': rollout.created_at,
        'started_by': rollout.started_by, 'is_standalone': True,
        'started_by_name': rollout.settings.get('started_by_name')}
    return [{**common, 'id': str(uuid.uuid4()), 'position': position,
             'deployment_id': str(uuid.uuid4()), 'server_id': server_id,
             'server_name': name}
            for position, (server_id, name) in enumerate(servers.items())]


def end(cnxt: context.RequestContext, rollout: models.Rollout, state: State,
        code: states.Code, reason: object,
        run_ids: abc.Collection[str] | None = None,
        by: str = transactions.HEAT) -> None:
    """End these runs, or all, unless they have started."""
    states.check(State.QUEUED, state, code)
    now = timeutils.utcnow()
    count = db_rollouts.update_queued(cnxt, rollout.id, {
        'state': state, 'code': code, 'reason': storable.text(reason),
        'ended_at': now, 'ended_by': by, 'transitions': [
            _queuing(rollout), transactions.transition(state, code, by, now)],
    }, run_ids)
    if count:
        LOG.info('%(count)d runs of rollout %(id)s: QUEUED -> %(state)s '
                 '(%(code)s)', {'count': count, 'id': rollout.id,
                                'state': state, 'code': code})


def _queuing(rollout: models.Rollout) -> dict[str, str | None]:
    return transactions.transition(State.QUEUED, None, rollout.started_by,
                                   rollout.created_at)
