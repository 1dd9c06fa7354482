# SPDX-License-Identifier: Apache-2.0

"""The credentials and the configs that a tree of stacks has made."""

import contextlib
from typing import Any

import sqlalchemy

from heat.common import context
from heat.common import crypt
from heat.common import exception
from heat.db import api as db_api
from heat.db import models

_Data, _Deployment, _Resource = (models.ResourceData,
                                 models.SoftwareDeployment, models.Resource)


@db_api.context_manager.reader
def redacted_data(cnxt: context.RequestContext,
                  root_stack_id: str) -> list[str]:
    values = []
    for row in cnxt.session.execute(
            sqlalchemy.select(_Data.decrypt_method, _Data.value)
            .join(_Resource, _Resource.id == _Data.resource_id)
            .where(_Resource.root_stack_id == root_stack_id, _Data.redact)):
        # What Heat can no longer read, it cannot show either.
        with contextlib.suppress(exception.InvalidEncryptionKey):
            values.append(crypt.decrypt(*row))
    return values


@db_api.context_manager.reader
def deployed_configs(cnxt: context.RequestContext,
                     root_stack_id: str) -> list[dict[str, Any]]:
    return list(cnxt.session.scalars(
        sqlalchemy.select(models.SoftwareConfig.config)
        .join(_Deployment, _Deployment.config_id == models.SoftwareConfig.id)
        .join(_Resource, _Resource.physical_resource_id == _Deployment.id)
        .where(_Resource.root_stack_id == root_stack_id)))


@db_api.context_manager.reader
def is_deleted(cnxt: context.RequestContext, stack_id: str) -> bool:
    return bool(cnxt.session.scalar(sqlalchemy.select(
        models.Stack.deleted_at).where(models.Stack.id == stack_id)))
