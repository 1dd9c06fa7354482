# SPDX-License-Identifier: Apache-2.0

"""Writes to a deployment that hold only for one of its runs."""

from collections import abc
from typing import Any

import sqlalchemy

from heat.db import api as db_api
from heat.db import models

_Deployment = models.SoftwareDeployment


@db_api.retry_on_db_error
@db_api.context_manager.writer
def update_if(context: Any, deployment_id: str, config_id: str,
              status: str | None, values: abc.Mapping[str, Any]) -> bool:
    """Update a deployment that still has that config and that status."""
    result = context.session.execute(
        sqlalchemy.update(_Deployment).values(values).where(
            _Deployment.id == deployment_id,
            _Deployment.config_id == config_id,
            _Deployment.status == status),
        execution_options={'synchronize_session': False})
    return bool(result.rowcount)
