# SPDX-License-Identifier: Apache-2.0

"""Taking in whatever an older Heat has done, before an engine serves."""

import contextlib

from heat.common import context
from heat.common import exception
from heat.common import outages
from heat.common import storable
from heat.db import api as db_api
from heat.db.deployments import migration
from heat.db.deployments import rekeying
from heat.db.deployments import resources as db_resources
from heat.db.deployments import runs as db_runs
from heat.db.deployments import servers as db_servers
from heat.engine.deployments import service
from heat.engine.deployments import upgrade
from heat.objects import resource as resource_objects


def prepare() -> None:
    """Engines that start together all do this, so each step can repeat."""
    migration.check()
    cnxt = context.get_admin_context()
    with outages.passed_over('values in plain text'):
        rekeying.encrypt_all(cnxt)
    for row in db_servers.unregistered(cnxt):
        with outages.passed_over('server %r', row.physical_resource_id):
            _register(cnxt, row)
    for deployment_id in db_runs.mismatched(cnxt):
        with outages.passed_over('deployment %s', deployment_id):
            service.record(cnxt, deployment_id)
    for row in db_resources.with_data(cnxt, upgrade.DEBT):
        with outages.passed_over('the run owed by resource %s', row.uuid):
            _defer(cnxt, row)


def _register(cnxt: context.RequestContext, row: db_resources.Row) -> None:
    server_id = row.physical_resource_id
    if len(server_id) <= 36 and not db_servers.get(cnxt, row.project_id,
                                                   server_id):
        name = _properties(cnxt, row).get('name') or row.name
        db_servers.register(cnxt, row.project_id, server_id, row.id,
                            name=storable.text(name)[:255],
                            last_poll_at=upgrade.last_poll_at(cnxt, row.id))


def _defer(cnxt: context.RequestContext, row: db_resources.Row) -> None:
    if deferral := upgrade.deferral(row.value):
        service.defer(cnxt, service.Target(
            row.project_id, row.physical_resource_id or row.uuid,
            str(_properties(cnxt, row).get('server') or ''), row.stack_id,
            row.root_stack_id, row.name), **deferral)
    with contextlib.suppress(exception.NotFound):
        db_api.resource_data_delete(cnxt, row.id, upgrade.DEBT)


def _properties(cnxt: context.RequestContext,
                row: db_resources.Row) -> dict[str, object]:
    return dict(resource_objects.Resource.get_obj(
        cnxt, row.id).properties_data or {})
