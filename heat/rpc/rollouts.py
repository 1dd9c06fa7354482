# SPDX-License-Identifier: Apache-2.0

"""The calls to the engine that concern rollouts."""

from typing import Any

from heat.common import context
from heat.rpc import namespaces

Context = context.RequestContext
Json = dict[str, Any]


def create(cnxt: Context, request: Json) -> Json:
    return dict(namespaces.call(cnxt, 'rollouts', 'create', request=request))


def retry(cnxt: Context, rollout_id: str, request: Json) -> Json:
    return dict(namespaces.call(cnxt, 'rollouts', 'retry',
                                rollout_id=rollout_id, request=request))


def cancel(cnxt: Context, rollout_id: str) -> Json:
    return dict(namespaces.call(cnxt, 'rollouts', 'cancel',
                                rollout_id=rollout_id))


def delete(cnxt: Context, rollout_id: str) -> None:
    namespaces.call(cnxt, 'rollouts', 'delete', rollout_id=rollout_id)


def show(cnxt: Context, rollout_id: str) -> Json:
    return dict(namespaces.call(cnxt, 'rollouts', 'show',
                                rollout_id=rollout_id))


def index(cnxt: Context, limit: int, **filters: str) -> list[Json]:
    return list(namespaces.call(cnxt, 'rollouts', 'index', limit=limit,
                                **filters))
