# SPDX-License-Identifier: Apache-2.0

"""The engine's side of a filtered list of deployments."""

from typing import Any

from heat.common import context
from heat.db import deployment_pages
from heat.db import run_notes
from heat.engine.deployments import observer
from heat.rpc import namespaces


class Endpoint:
    target = namespaces.target('deployment_pages')

    def __init__(self, deployment_observer: observer.Observer) -> None:
        self._observer = deployment_observer

    @context.request_context
    def get(self, cnxt: Any, filters: dict[str, str], limit: int | None,
            marker: str | None) -> list[dict[str, Any]]:
        if filters.get('status') in ('IN_PROGRESS', 'FAILED'):
            # Runs that are past a deadline have yet to change their status.
            self._observer.describe(cnxt, filter(
                run_notes.of, deployment_pages.get(
                    cnxt, {**filters, 'status': 'IN_PROGRESS'})))
        return self._observer.describe(
            cnxt, deployment_pages.get(cnxt, filters, limit, marker))
