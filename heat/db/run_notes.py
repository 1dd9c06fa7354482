# SPDX-License-Identifier: Apache-2.0

"""Notes on a run, kept in its config's JSON where users cannot see them.

    "runs": {DEPLOYMENT ID: {"version": 1, ...}}

Deployments made through the API may share a config, hence the ID.
"""

from typing import Any

import sqlalchemy

from heat.db import api as db_api
from heat.db import models

_KEY = 'runs'
_VERSION = 1


def of(deployment: Any) -> dict[str, Any]:
    notes: dict[str, Any] = deployment.config.config.get(_KEY, {})
    return dict(notes.get(deployment.id, {}))


def added(body: dict[str, Any], deployment_id: str,
          **notes: object) -> dict[str, Any]:
    """Return a config's JSON with more notes."""
    every = body.get(_KEY, {})
    own = {**every.get(deployment_id, {}), **notes, 'version': _VERSION}
    return {**body, _KEY: {**every, deployment_id: own}}


@db_api.retry_on_db_error
@db_api.context_manager.writer
def add(context: Any, config_id: str, deployment_id: str,
        **notes: object) -> None:
    config = models.SoftwareConfig
    this: Any = config.id == config_id
    body = context.session.scalar(
        sqlalchemy.select(config.config).where(this).with_for_update())
    if body is not None:
        context.session.execute(sqlalchemy.update(config).where(this).values(
            config=added(body, deployment_id, **notes)))
