# SPDX-License-Identifier: Apache-2.0

"""Queries of owed runs, with the resources and stacks that they are in."""

from collections import abc
import dataclasses

import sqlalchemy

from heat.common import context
from heat.common import crypt
from heat.db import api as db_api
from heat.db import models as heat_models
from heat.db.software import models
from heat.db.software import resources
from heat.db.software import runs as db_runs

_Run, _Resource = models.Run, heat_models.Resource
_Stored = heat_models.ResourcePropertiesData


@dataclasses.dataclass(frozen=True)
class OwedRun:
    run: models.Run
    properties: abc.Mapping[str, object]
    # Its server has come to match a group's tags. The run is not stored.
    is_newcomer: bool = False


@db_api.context_manager.reader
def find(cnxt: context.RequestContext, names: abc.Collection[str],
         **among: abc.Collection[str]) -> list[OwedRun]:
    """List deferred runs, with those stored properties of their resources."""
    query = sqlalchemy.select(_Run).where(_Run.state == 'DEFERRED', *(
        getattr(_Run, column).in_(values) for column, values in among.items()))
    return list(with_properties(cnxt, cnxt.session.scalars(query).all(),
                                names))


@db_api.context_manager.reader
def with_properties(cnxt: context.RequestContext,
                    runs: abc.Sequence[models.Run],
                    names: abc.Collection[str]) -> list[OwedRun]:
    if not runs:
        return []
    # A deployment's ID is its resource's UUID, which has an index, unless an
    # older Heat made it.
    stored = _properties(cnxt, _Resource.uuid, runs)
    if older := [run for run in runs
                 if (run.stack_id, run.deployment_id) not in stored]:
        stored |= _properties(cnxt, _Resource.physical_resource_id, older)
    found = []
    for run in runs:
        if row := stored.get((run.stack_id, run.deployment_id)):
            values = {name: row.data[name] for name in names
                      if name in (row.data or ())}
            found.append(OwedRun(run, crypt.decrypted_dict(values)
                                 if row.encrypted else values))
    return found


def _properties(
    cnxt: context.RequestContext, column: sqlalchemy.Column[str],
    runs: abc.Sequence[models.Run]
) -> dict[tuple[str | None, str], resources.Row]:
    """Map stack and deployment IDs to the properties of their resources."""
    deployment_id = sqlalchemy.func.coalesce(_Resource.physical_resource_id,
                                             _Resource.uuid)
    rows = cnxt.session.execute(
        sqlalchemy.select(_Resource.stack_id, deployment_id, _Stored.data,
                          _Stored.encrypted)
        .join(_Stored, _Stored.id == _Resource.rsrc_prop_data_id)
        .where(_Resource.stack_id.in_({run.stack_id for run in runs}),
               column.in_({run.deployment_id for run in runs}),
               resources.UNDELETED))
    return {(row[0], row[1]): row for row in rows}


@db_api.context_manager.reader
def failed(cnxt: context.RequestContext,
           root_ids: abc.Collection[str]) -> list[models.Run]:
    """List the runs of the deployments that have failed in stacks."""
    if not root_ids:
        return []
    return list(cnxt.session.scalars(sqlalchemy.select(_Run).join(
        _Resource, (_Resource.stack_id == _Run.stack_id)
        & (_Resource.name == _Run.resource_name)
    ).where(_Resource.root_stack_id.in_(root_ids), db_runs.IN_USE,
            _Resource.action.in_(('CREATE', 'UPDATE')),
            _Resource.status == 'FAILED')))
