# SPDX-License-Identifier: Apache-2.0

"""Derived configs that live and die with their standalone deployment.

Such a config has one more key in its JSON, which users can neither read nor
write::

    "derived": {"version": 1, "deployment_id": ID, "inputs": [...]}

The inputs are those that the source declared. With them, a deployment can run
again after its source config has been deleted.
"""

import contextlib
import dataclasses
from typing import Any

import sqlalchemy

from heat.common import exception
from heat.db import api as db_api
from heat.db import models

_KEY = 'derived'
_VERSION = 1

_Deployment = models.SoftwareDeployment


@dataclasses.dataclass(frozen=True)
class Source:
    name: str | None
    group: str | None
    body: dict[str, Any]

    def derived(self, deployment: Any,
                inputs: list[dict[str, Any]]) -> dict[str, Any]:
        mark = {'version': _VERSION, 'deployment_id': deployment['id'],
                'inputs': self.body['inputs']}
        script = self.body['config']
        return {'name': self.name or deployment['id'],
                'group': self.group or 'Heat::Ungrouped',
                'tenant': deployment['tenant'],
                'config': {**self.body, 'inputs': inputs, _KEY: mark,
                           'config': '' if script is None else script}}


def source_of(config: Any) -> Source:
    body = {key: config.config[key]
            for key in ('config', 'inputs', 'outputs', 'options')}
    if _KEY in config.config:
        body['inputs'] = config.config[_KEY]['inputs']
    return Source(config.name, config.group, body)


def is_owned(deployment: Any) -> bool:
    return bool(_owner(deployment.config) == deployment.id)


def is_withdrawn(deployment: Any) -> bool:
    """A run that ended unanswered must not start hours later."""
    return bool(deployment.status == 'FAILED' and not deployment.output_values
                and is_owned(deployment))


def _owner(config: Any) -> object:
    return (config.config or {}).get(_KEY, {}).get('deployment_id')


@db_api.retry_on_db_error
@db_api.context_manager.writer
def create_with(context: Any, config: dict[str, Any],
                deployment: dict[str, Any]) -> Any:
    config_id = db_api.software_config_create(context, config).id
    return db_api.software_deployment_create(
        context, {**deployment, 'config_id': config_id})


@db_api.retry_on_db_error
@db_api.context_manager.writer
def switch(context: Any, deployment_id: str, config: dict[str, Any],
           fields: dict[str, Any]) -> Any:
    last = _locked(context, deployment_id).config
    context.session.execute(
        sqlalchemy.update(_Deployment).where(_Deployment.id == deployment_id)
        .values(config_id=db_api.software_config_create(context, config).id,
                **fields))
    _discard(context, last, deployment_id)
    context.session.flush()
    context.session.expunge_all()
    return db_api.software_deployment_get(context, deployment_id)


@db_api.retry_on_db_error
@db_api.context_manager.writer
def delete_with(context: Any, deployment_id: str) -> None:
    """Delete any deployment, and its config if it owns that."""
    config = _locked(context, deployment_id).config
    db_api.software_deployment_delete(context, deployment_id)
    _discard(context, config, deployment_id)


def _locked(context: Any, deployment_id: str) -> Any:
    # Unlike SELECT FOR UPDATE, a write also takes a lock on SQLite.
    context.session.execute(
        sqlalchemy.update(_Deployment).where(_Deployment.id == deployment_id)
        .values(config_id=_Deployment.config_id))
    return db_api.software_deployment_get(context, deployment_id)


def _discard(context: Any, config: Any, deployment_id: str) -> None:
    if _owner(config) == deployment_id:
        # A user who has pointed another deployment at it has taken it over.
        with contextlib.suppress(exception.SoftwareConfigInUse):
            db_api.software_config_delete(context, config.id)
