# SPDX-License-Identifier: Apache-2.0

"""Pages of the list of software deployments, oldest first."""

from typing import Any

from oslo_db.sqlalchemy import utils
import sqlalchemy
from sqlalchemy import orm

from heat.common import exception
from heat.common.i18n import _
from heat.db import api as db_api
from heat.db import models

_Deployment = models.SoftwareDeployment


@db_api.context_manager.reader
def get(context: Any, filters: dict[str, str], limit: int | None = None,
        marker: str | None = None) -> list[Any]:
    query = context.session.query(_Deployment).filter_by(**filters).options(
        orm.joinedload(_Deployment.config))
    if not context.is_admin:
        query = query.filter(sqlalchemy.or_(
            _Deployment.tenant == context.project_id,
            _Deployment.stack_user_project_id == context.project_id))
    try:
        after = marker and db_api.software_deployment_get(context, marker)
    except exception.NotFound:
        raise exception.Invalid(
            reason=_('"marker" is not the ID of a deployment.')) from None
    return list(utils.paginate_query(query, _Deployment, limit,
                                     ['created_at', 'id'], after))
