# SPDX-License-Identifier: Apache-2.0

"""Queries of deferred runs, with the resources and stacks that they are in."""

from collections import abc
import dataclasses

import sqlalchemy

from heat.common import context
from heat.common import crypt
from heat.db import api as db_api
from heat.db.deployments import models
from heat.db.deployments import resources
from heat.db import models as heat_models

_Run, _Resource, _Stack = models.Run, heat_models.Resource, heat_models.Stack
_Stored = heat_models.ResourcePropertiesData


@dataclasses.dataclass(frozen=True)
class Debt:
    run: models.Run
    properties: abc.Mapping[str, object]


@db_api.context_manager.reader
def find(cnxt: context.RequestContext, names: abc.Collection[str],
         stack_ids: abc.Collection[str] | None = None,
         resource_name: str | None = None) -> list[Debt]:
    """List deferred runs, with those stored properties of their resources."""
    deployment_id = sqlalchemy.func.coalesce(_Resource.physical_resource_id,
                                             _Resource.uuid)
    query = (
        sqlalchemy.select(_Run, _Stored.data, _Stored.encrypted)
        .join(_Resource, (_Resource.stack_id == _Run.stack_id)
              & (_Run.deployment_id == deployment_id))
        .join(_Stored, _Stored.id == _Resource.rsrc_prop_data_id)
        .where(_Run.ended_at.is_(None), _Run.state == 'DEFERRED',
               resources.UNDELETED))
    if stack_ids is not None:
        query = query.where(_Run.stack_id.in_(stack_ids))
    if resource_name is not None:
        query = query.where(_Run.resource_name == resource_name)
    found = []
    for run, data, encrypted in cnxt.session.execute(query):
        values = {name: data[name] for name in names if name in (data or ())}
        found.append(Debt(run, crypt.decrypted_dict(values) if encrypted
                          else values))
    return found


@db_api.context_manager.reader
def idle_stacks(cnxt: context.RequestContext,
                root_ids: abc.Collection[str]) -> dict[str, str]:
    """Map the stacks that are complete and at rest to their traversals."""
    busy = sqlalchemy.select(_Resource.root_stack_id).join(
        _Stack, _Stack.id == _Resource.stack_id).where(
            _Resource.root_stack_id.in_(root_ids), _Stack.deleted_at.is_(None),
            (_Resource.status == 'IN_PROGRESS')
            | (_Stack.status == 'IN_PROGRESS')).correlate(None)
    return dict(cnxt.session.execute(
        sqlalchemy.select(_Stack.id, _Stack.current_traversal).where(
            _Stack.id.in_(root_ids), _Stack.id.not_in(busy),
            _Stack.status == 'COMPLETE',
            _Stack.action.not_in(('SUSPEND', 'DELETE')))).all())
