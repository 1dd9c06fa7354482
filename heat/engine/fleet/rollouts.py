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
from heat.db.software import models
from heat.db.software import rollouts as db_rollouts
from heat.engine.fleet import runner
from heat.engine.software import explain
from heat.engine.software import queued_runs
from heat.engine.software.rules import limits
from heat.engine.software.rules import states
from heat.engine.software.rules import tags
from heat.engine.software import runs
from heat.engine.software import server_list
from heat.engine.software import standalone
from heat.engine.software import transactions
from heat.rpc import software as software_rpc

cfg.CONF.import_opt('max_software_rollouts_per_tenant', 'heat.common.config')

Context = context.RequestContext
Json = dict[str, Any]
State = states.State

_DEFAULTS: Json = {
    **dict.fromkeys(limits.NAMES), 'config_id': None, 'comment': None,
    'action': 'CREATE', 'signal_transport': 'URL_SIGNAL', 'timeout': 3600,
    'canary': 0, 'max_parallel': 50, 'max_errors': 0, 'skip_silent': False,
    'keep': False, 'keep_input_values': False}
_COUNTED = [state for state in State if state is not State.DEFERRED]
# How long a request to cancel works at it, before leaving the supervisor to.
_CANCEL_SECONDS = 5


def get(cnxt: Context, rollout_id: str) -> models.Rollout:
    rollout: models.Rollout | None = db_rollouts.get(cnxt, rollout_id)
    if rollout:
        return rollout
    raise exception.NotFound(_('Rollout with id %s not found') % rollout_id)


def start(cnxt: Context, request: Json) -> models.Rollout:
    return _start(cnxt, _with_key(request))


def _with_key(request: Json) -> Json:
    """A commit whose answer is lost is repeated, and must start no second."""
    return {'request_key': str(uuid.uuid4()), **request}


@transactions.retried
def _start(cnxt: Context, request: Json) -> models.Rollout:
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
            'server_input_values': request.get('server_input_values', {}),
            'secret_inputs': request.get('secret_inputs', []),
            'signal_base': standalone.base_url(
                cnxt, rollout.settings['signal_transport'])}
    servers = _chosen(cnxt, request)
    if others := work['server_input_values'].keys() - servers.keys():
        raise exception.Invalid(reason=_(
            '"server_input_values" names %a, which is not the ID of one of '
            'the servers.') % min(others)[:60])
    _store(cnxt, rollout, work, servers)
    return rollout


def _chosen(cnxt: Context, request: Json) -> dict[str, str | None]:
    """Map the IDs of a request's servers to their names, in order."""
    named = request.get('servers', [])
    selector = tags.Selector.given_in(request)
    if not named and selector == tags.Selector():
        raise exception.Invalid(reason=_(
            '"servers", "tags", "tags-any" or "not-tags" must be given.'))
    servers = _with_names(cnxt, named, request.get('allow_unknown', False))
    if selector == tags.Selector():
        return servers
    filters = ' and '.join(f'"{name}"' for name in tags.FILTERS
                           if name in request)
    matching = server_list.select(cnxt, str(cnxt.project_id), selector)
    if not matching:
        raise exception.Invalid(reason=_('no server matches %s.') % filters)
    if len(servers := servers | matching) > limits.MOST_SERVERS:
        raise exception.Invalid(
            reason=_('more than %(most)d servers match %(filters)s.')
            % {'most': limits.MOST_SERVERS, 'filters': filters})
    return servers


def _with_names(cnxt: Context, server_ids: list[str],
                allow_unknown: bool) -> dict[str, str | None]:
    names = db_rollouts.server_names(cnxt, server_ids)
    unknown = [server for server in server_ids if server not in names]
    if unknown and not allow_unknown:
        raise exception.Invalid(reason=_(
            '"servers" has %(count)d that this project does not, such as '
            '%(id)a.') % {'count': len(unknown), 'id': unknown[0]})
    return {server: names.get(server) for server in server_ids}


def retry(cnxt: Context, rollout_id: str, request: Json) -> models.Rollout:
    """Hand a rollout's work to a new one, for the servers that need it."""
    return _retry(cnxt, rollout_id, _with_key(request))


@transactions.retried
def _retry(cnxt: Context, rollout_id: str, request: Json) -> models.Rollout:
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
        _store(cnxt, rollout, work,
               _with_names(cnxt, servers, allow_unknown=True))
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
    rollout_id = uuid.uuid5(uuid.NAMESPACE_OID, json.dumps(
        [cnxt.project_id, request['request_key']]))
    settings = {name: request.get(name, defaults.get(name))
                for name in _DEFAULTS}
    now = timeutils.utcnow()
    return models.Rollout(
        id=str(rollout_id), project_id=cnxt.project_id,
        request_digest=hashlib.sha256(
            json.dumps(request, sort_keys=True).encode()).hexdigest(),
        settings={**settings, 'has_no_quota': bool(cnxt.is_admin),
                  'started_by_name': cnxt.username},
        retry_of=request.get('retry_of'), status=runner.IN_PROGRESS,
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
           servers: dict[str, str | None]) -> None:
    # Values that a server could not be given are refused now.
    own = work.get('server_input_values', {})
    for server_id in {each if each in own else '' for each in servers}:
        runner.prepare(runs.Target(rollout.project_id, '', server_id),
                       rollout.settings, work)
    limit = cfg.CONF.max_software_rollouts_per_tenant
    if not cnxt.is_admin and 0 <= limit <= db_rollouts.count_unfinished(cnxt):
        raise exception.RequestLimitExceeded(message=_(
            'You have reached the maximum of %d rollouts in progress. Wait '
            'for one, or cancel it.') % limit)
    rollout.work, rollout.total = work, len(servers)
    db_rollouts.create(cnxt, rollout, queued_runs.rows(rollout, servers))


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
    reason = runner.REASONS.get(rollout.code)
    if rollout.status == runner.FAILED and not reason:
        failed = sum(counts[state] for state in runner.FAILURES)
        reason = _('%(failed)d of %(total)d runs failed.') % {
            'failed': failed, 'total': rollout.total
        } if failed else _('Every server was skipped.')
    return {
        **{name: getattr(rollout, name) for name in (
            'id', 'status', 'code', 'total', 'retry_of', 'retried_as',
            'started_by', 'cancelled_by')},
        **{name: rollout.settings.get(name, default)
           for name, default in _DEFAULTS.items()},
        'status_reason': reason and str(reason),
        'counts': {str(state): counts[state] for state in _COUNTED},
        'created_at': heat_timeutils.isotime(rollout.created_at),
        'ended_at': rollout.ended_at and heat_timeutils.isotime(
            rollout.ended_at)}


class Endpoint:
    target = software_rpc.TARGET

    @context.request_context
    def create_rollout(self, cnxt: Context, request: Json) -> Json:
        return describe(cnxt, start(cnxt, request))

    @context.request_context
    def retry_rollout(self, cnxt: Context, rollout_id: str,
                      request: Json) -> Json:
        return describe(cnxt, retry(cnxt, rollout_id, request))

    @context.request_context
    def cancel_rollout(self, cnxt: Context, rollout_id: str) -> Json:
        return describe(cnxt, cancel(cnxt, rollout_id))

    @context.request_context
    def delete_rollout(self, cnxt: Context, rollout_id: str) -> None:
        delete(cnxt, rollout_id)

    @context.request_context
    def show_rollout(self, cnxt: Context, rollout_id: str) -> Json:
        return describe(cnxt, get(cnxt, rollout_id))

    @context.request_context
    def list_rollouts(self, cnxt: Context, limit: int,
                      **filters: str) -> list[Json]:
        return [describe(cnxt, rollout)
                for rollout in db_rollouts.page(cnxt, limit, **filters)]
