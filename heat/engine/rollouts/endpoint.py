# SPDX-License-Identifier: Apache-2.0

"""The engine's side of the calls about rollouts."""

from typing import Any

from heat.common import context
from heat.db.deployments import rollouts as db_rollouts
from heat.engine.rollouts import orders
from heat.rpc import namespaces

Context = context.RequestContext
Json = dict[str, Any]


class Rollouts:
    target = namespaces.target('rollouts')

    @context.request_context
    def create(self, cnxt: Context, request: Json) -> Json:
        return orders.describe(cnxt, orders.start(cnxt, request))

    @context.request_context
    def retry(self, cnxt: Context, rollout_id: str, request: Json) -> Json:
        return orders.describe(cnxt, orders.retry(cnxt, rollout_id, request))

    @context.request_context
    def cancel(self, cnxt: Context, rollout_id: str) -> Json:
        return orders.describe(cnxt, orders.cancel(cnxt, rollout_id))

    @context.request_context
    def delete(self, cnxt: Context, rollout_id: str) -> None:
        orders.delete(cnxt, rollout_id)

    @context.request_context
    def show(self, cnxt: Context, rollout_id: str) -> Json:
        return orders.describe(cnxt, orders.get(cnxt, rollout_id))

    @context.request_context
    def index(self, cnxt: Context, limit: int, **filters: str) -> list[Json]:
        return [orders.describe(cnxt, rollout)
                for rollout in db_rollouts.page(cnxt, limit, **filters)]
