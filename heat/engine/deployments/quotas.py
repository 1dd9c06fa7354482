# SPDX-License-Identifier: Apache-2.0

"""How many configs and deployments a project may have."""

from oslo_config import cfg

from heat.common import context
from heat.common import exception
from heat.common.i18n import _
from heat.db.deployments import runs as db_runs

cfg.CONF.import_opt('max_software_configs_per_tenant', 'heat.common.config')


def check_configs(cnxt: context.RequestContext) -> None:
    _check(cnxt, db_runs.Config, 'configs',
           cfg.CONF.max_software_configs_per_tenant)


def check_deployments(cnxt: context.RequestContext) -> None:
    _check(cnxt, db_runs.Deployment, 'deployments',
           cfg.CONF.max_software_deployments_per_tenant)


def room_for_runs(cnxt: context.RequestContext, wanted: int) -> int:
    """Say how many of these runs fit, with a config and a deployment each."""
    limits = {db_runs.Config: cfg.CONF.max_software_configs_per_tenant,
              db_runs.Deployment: cfg.CONF.max_software_deployments_per_tenant}
    return min([wanted, *(max(limit - db_runs.count(cnxt, table), 0)
                          for table, limit in limits.items()
                          if limit >= 0 and not cnxt.is_admin)])


def _check(cnxt: context.RequestContext,
           table: type[db_runs.Config | db_runs.Deployment], things: str,
           limit: int) -> None:
    if not cnxt.is_admin and 0 <= limit <= db_runs.count(cnxt, table):
        raise exception.RequestLimitExceeded(message=_(
            'You have reached the maximum software %(things)s per tenant, '
            '%(limit)d. Please delete some %(things)s.')
            % {'things': things, 'limit': limit})
