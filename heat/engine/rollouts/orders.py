# SPDX-License-Identifier: Apache-2.0

"""What users ask of rollouts: to start, retry, cancel, show and delete."""

import collections
import dataclasses
import hashlib
import json
import time
from typing import Any
import uuid

from oslo_config import cfg
from oslo_utils import timeutils

from heat.common import context
from heat.common import exception
from heat.common.i18n import _
from heat.common import timeutils as heat_timeutils
from heat.db import api as db_api
from heat.db.deployments import models
from heat.db.deployments import rollouts as db_rollouts
from heat.engine.deployments import change
from heat.engine.deployments import explain
from heat.engine.deployments import service
from heat.engine.deployments import standalone
from heat.engine.deployments import states
from heat.engine.rollouts import queued
from heat.engine.rollouts import runner
from heat.engine.rollouts import standing as standings

cfg.CONF.import_opt('max_software_rollouts_per_tenant', 'heat.common.config')

Context = context.RequestContext
Json = dict[str, Any]
State = states.State

_DEFAULTS: Json = {
    **dict.fromkeys(service.LIMITS), 'config_id': None, 'comment': None,
    'action': 'CREATE', 'signal_transport': 'URL_SIGNAL', 'timeout': 3600,
    'canary': 0, 'max_parallel': 50, 'max_errors': 0, 'skip_silent': False,
    'keep': False}
_COUNTED = [state for state in State if state is not State.DEFERRED]
# How long a request to cancel works at it, before leaving the supervisor to.
_CANCEL_SECONDS = 5


def get(cnxt: Context, rollout_id: str) -> models.Rollout:
    rollout: models.Rollout | None = db_rollouts.get(cnxt, rollout_id)
    if rollout:
        return rollout
    raise exception.NotFound(_('Rollout with id %s not found') % rollout_id)


@change.retried
def start(cnxt: Context, request: Json) -> models.Rollout:
    rollout = _new(cnxt, request, _DEFAULTS)
    if earlier := _started_earlier(cnxt, rollout):
        return earlier
    try:
        source = standalone.source_of(cnxt, request['config_id'])
    except exception.NotFound:
        raise exception.Invalid(reason=_(
            '"config_id" is not the ID of a software config.')) from None
    work = {'source': dataclasses.asdict(source),
            'input_values': request.get('input_values', {}),
            'secret_inputs': request.get('secret_inputs', []),
            'signal_base': standalone.base_url(
                cnxt, rollout.settings['signal_transport'])}
    _store(cnxt, rollout, work, request['servers'],
           request.get('allow_unknown', False))
    return rollout


@change.retried
def retry(cnxt: Context, rollout_id: str, request: Json) -> models.Rollout:
    """Hand a rollout's work to a new one, for the servers that need it."""
    old = get(cnxt, rollout_id)
    if old.project_id != cnxt.project_id:
        raise exception.RolloutConflict(
            reason=_('only its own project can retry a rollout'))
    rollout = _new(cnxt, {**request, 'retry_of': old.id}, old.settings)
    if earlier := _started_earlier(cnxt, rollout):
        return earlier
    work = db_rollouts.work(cnxt, old.id)
    servers = [run.server_id for run in db_rollouts.in_order(
        cnxt, old.id, states.FINAL - {State.SUCCEEDED})]
    if not (old.ended_at and work and servers):
        raise _cannot_retry(get(cnxt, old.id))
    with db_api.context_manager.writer.using(cnxt):
        _store(cnxt, rollout, work, servers, allow_unknown=True)
        if db_rollouts.update(cnxt, old.id,
                              {'retried_as': rollout.id, 'work': None},
                              retried_as=None):
            return rollout
        raise exception.RolloutConflict(
            reason=_('this one has just been retried'))


def _cannot_retry(rollout: models.Rollout) -> exception.RolloutConflict:
    return exception.RolloutConflict(reason=(
        _('this one is still in progress') if not rollout.ended_at else
        _('this one has been retried as %s, so retry that')
        % rollout.retried_as if rollout.retried_as else
        _('every run of this one succeeded')))


def _new(cnxt: Context, request: Json, defaults: Json) -> models.Rollout:
    # A key gives the ID, so the table refuses a second rollout for it.
    key = request.get('request_key')
    rollout_id = uuid.uuid4() if key is None else uuid.uuid5(
        uuid.NAMESPACE_OID, json.dumps([cnxt.project_id, key]))
    settings = {name: request.get(name, defaults.get(name))
                for name in _DEFAULTS}
    now = timeutils.utcnow()
    return models.Rollout(
        id=str(rollout_id), project_id=cnxt.project_id,
        request_digest=hashlib.sha256(
            json.dumps(request, sort_keys=True).encode()).hexdigest(),
        settings={**settings, 'has_no_quota': bool(cnxt.is_admin)},
        retry_of=request.get('retry_of'), status=standings.IN_PROGRESS,
        created_at=now, due_at=now, started_by=explain.caller(cnxt))


def _started_earlier(cnxt: Context,
                     rollout: models.Rollout) -> models.Rollout | None:
    earlier: models.Rollout | None = db_rollouts.get(cnxt, rollout.id)
    if earlier and earlier.request_digest != rollout.request_digest:
        raise exception.RolloutConflict(reason=_(
            'this "request_key" was used for a different request, which '
            'started rollout %s') % earlier.id)
    return earlier


def _store(cnxt: Context, rollout: models.Rollout, work: Json,
           server_ids: list[str], allow_unknown: bool) -> None:
    # Values that no server could be given are refused now.
    runner.prepare(service.Target(rollout.project_id, '', ''),
                   rollout.settings, work)
    limit = cfg.CONF.max_software_rollouts_per_tenant
    if not cnxt.is_admin and 0 <= limit <= db_rollouts.count_unfinished(cnxt):
        raise exception.RequestLimitExceeded(message=_(
            'You have reached the maximum of %d rollouts in progress. Wait '
            'for one, or cancel it.') % limit)
    names = db_rollouts.server_names(cnxt, server_ids)
    unknown = [server for server in server_ids if server not in names]
    if unknown and not allow_unknown:
        raise exception.Invalid(reason=_(
            '"servers" has %(count)d that this project does not, such as '
            '%(id)a.') % {'count': len(unknown), 'id': unknown[0]})
    servers = {server: names.get(server) for server in server_ids}
    rollout.work, rollout.total = work, len(servers)
    db_rollouts.create(cnxt, rollout, queued.rows(rollout, servers))


def cancel(cnxt: Context, rollout_id: str) -> models.Rollout:
    """Stop a rollout. One that has ended stays as it is."""
    rollout = get(cnxt, rollout_id)
    db_rollouts.update(cnxt, rollout.id, {
        'code': states.Code.ROLLOUT_CANCELLED, 'due_at': timeutils.utcnow(),
        'cancelled_by': explain.caller(cnxt)
    }, ended_at=None, cancelled_by=None)
    until = time.monotonic() + _CANCEL_SECONDS
    while runner.step(cnxt, rollout.id) and time.monotonic() < until:
        pass
    return get(cnxt, rollout.id)


def delete(cnxt: Context, rollout_id: str) -> None:
    """Delete a rollout, with its script and values. Its runs stay."""
    rollout = get(cnxt, rollout_id)
    if not rollout.ended_at:
        raise exception.StillInProgress(what=_('rollout'), id=rollout.id)
    runner.delete(rollout)


def describe(cnxt: Context, rollout: models.Rollout) -> Json:
    counts = collections.Counter(rollout.counts
                                 or db_rollouts.counts(cnxt, rollout.id))
    reason = standings.REASONS.get(rollout.code)
    if rollout.status == standings.FAILED and not reason:
        failed = standings.Standing(rollout.settings, counts).failed
        reason = _('%(failed)d of %(total)d runs failed.') % {
            'failed': failed, 'total': rollout.total
        } if failed else _('Every server was skipped.')
    return {
        **{name: getattr(rollout, name) for name in (
            'id', 'status', 'code', 'total', 'retry_of', 'retried_as',
            'started_by', 'cancelled_by')},
        **{name: rollout.settings.get(name) for name in _DEFAULTS},
        'status_reason': reason and str(reason),
        'counts': {str(state): counts[state] for state in _COUNTED},
        'created_at': heat_timeutils.isotime(rollout.created_at),
        'ended_at': rollout.ended_at and heat_timeutils.isotime(
            rollout.ended_at)}
