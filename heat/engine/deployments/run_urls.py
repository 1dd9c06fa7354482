# SPDX-License-Identifier: Apache-2.0

"""The capability URL that signals one run.

It is stored only where the server reads it, in the run's config. So it stops
working in the same write that starts the next run.
"""

from typing import Any

from heat.common import capability
from heat.common import context
from heat.common import exception
from heat.common import signal_body
from heat.engine.deployments import outdated
from heat.engine.deployments import runs
from heat.engine.deployments import signals
from heat.rpc import namespaces

KIND = 'deployment_signals'
# The agent retries a PUT that meets a 5xx, and never a POST.
VERB = 'PUT'


def url_of(run: runs.Run) -> str | None:
    url = run.inputs.get('deploy_signal_id')
    return url if capability.is_for(url, KIND, run.deployment.id) else None


def issue(base_url: str, deployment_id: str, last: runs.Run | None) -> str:
    return capability.issue(base_url, KIND, deployment_id,
                            replacing=url_of(last) if last else None)


class Endpoint:
    target = namespaces.target(KIND)

    @context.request_context
    def signal(self, cnxt: Any, entity_id: str, proof: capability.Proof,
               reading: signal_body.Reading) -> None:
        cnxt.is_admin = True  # to find the row; the proof is the authority
        try:
            run = runs.Run.load(cnxt, entity_id)
        except exception.NotFound:
            raise capability.unknown() from None
        if not capability.grants(url_of(run), proof):
            if run.resource and capability.once_granted(url_of(run), proof):
                outdated.report(run)
            raise capability.unknown()
        signals.receive(run, reading)
