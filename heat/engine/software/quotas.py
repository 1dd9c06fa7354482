# SPDX-License-Identifier: Apache-2.0

"""How many configs, deployments and the like a project may have."""

from collections import abc
import dataclasses
import functools
import threading
import time

from oslo_config import cfg

from heat.common import context
from heat.common import exception
from heat.common.i18n import _
from heat.db.software import runs as db_runs

cfg.CONF.import_opt('max_software_configs_per_tenant', 'heat.common.config')

Count = abc.Callable[[context.RequestContext], int]

# Counting takes as long as the project is large. So a count is trusted for a
# few seconds, and for this small share of the room that it found.
_TRUSTED_SECONDS, _TRUSTED_SHARE = 5, 1 / 50
_lock = threading.Lock()


@dataclasses.dataclass
class _Allowance:
    left: int = 0
    until: float = 0


@functools.lru_cache(maxsize=1024)
def _allowance(project_id: str, count: Count, limit: int) -> _Allowance:
    return _Allowance()


def room(cnxt: context.RequestContext, count: Count, limit: int,
         wanted: int = 1) -> int:
    """Say how many of the things that it wants the caller may make now."""
    if cnxt.is_admin or limit < 0:
        return wanted
    allowance = _allowance(cnxt.project_id, count, limit)
    with _lock:
        if wanted <= allowance.left and time.monotonic() < allowance.until:
            allowance.left -= wanted
            return wanted
    free = max(limit - count(cnxt), 0)
    with _lock:
        allowance.left = int((free - wanted) * _TRUSTED_SHARE)
        allowance.until = time.monotonic() + _TRUSTED_SECONDS
    return min(wanted, free)


_CONFIGS = functools.partial(db_runs.count, table=db_runs.Config)
_DEPLOYMENTS = functools.partial(db_runs.count, table=db_runs.Deployment)


def check_configs(cnxt: context.RequestContext) -> None:
    _check(cnxt, _CONFIGS, 'configs', cfg.CONF.max_software_configs_per_tenant)


def check_deployments(cnxt: context.RequestContext) -> None:
    _check(cnxt, _DEPLOYMENTS, 'deployments',
           cfg.CONF.max_software_deployments_per_tenant)


def room_for_runs(cnxt: context.RequestContext, wanted: int) -> int:
    """Say how many of that many fit, each with a deployment and a config."""
    return min(
        room(cnxt, _CONFIGS, cfg.CONF.max_software_configs_per_tenant, wanted),
        room(cnxt, _DEPLOYMENTS, cfg.CONF.max_software_deployments_per_tenant,
             wanted))


def _check(cnxt: context.RequestContext, count: Count, things: str,
           limit: int) -> None:
    if not room(cnxt, count, limit):
        raise exception.RequestLimitExceeded(message=_(
            'You have reached the maximum software %(things)s per tenant, '
            '%(limit)d. Please delete some %(things)s.')
            % {'things': things, 'limit': limit})
