# SPDX-License-Identifier: Apache-2.0

"""Starting a stack's deployments as fast as the engines have room for them.

Other resources are paced, to protect the services that they call.
"""

from collections import abc
from concurrent import futures
import typing

from heat.common import context
from heat.db.deployments import resources as db_resources
from heat.engine import sync_point
from heat.engine.waiting import parking
from heat.engine.waiting import start_pace
from heat.rpc import namespaces
from heat.rpc import worker_api

if typing.TYPE_CHECKING:  # it imports this module
    from heat.engine import stack as parser

Node: typing.TypeAlias = 'parser.ConvergenceNode'

_NAMESPACE = 'quick_start'
_BATCH = 10
# With no answer from a worker, each deployment is given about a second.
_LONGEST_WAIT = _BATCH - 1


class Endpoint:
    target = namespaces.target(_NAMESPACE)

    def __init__(self, check_resource: abc.Callable[..., None]) -> None:
        self._check_resource = check_resource

    def start(self, cnxt: context.RequestContext,
              nodes: list[tuple[int, bool]], **common: object) -> None:
        # A thread each, since one may stop at a hook before it parks.
        with futures.ThreadPoolExecutor(len(nodes)) as pool:
            for resource_id, is_update in nodes:
                pool.submit(self._check_resource,
                            context.RequestContext.from_dict(cnxt.to_dict()),
                            resource_id, is_update=is_update, **common)


def start(stack: 'parser.Stack', leaves: set[Node], wanted: abc.Set[int],
          abandon: bool) -> set[Node]:
    """Start the leaves that are deployments, and return the others.

    `wanted` has the resources that the stack's template says are deployments.
    """
    if len(leaves) <= _BATCH:
        return leaves  # they would not have to wait anyway
    stored = db_resources.deployments_in(stack.context, stack.id)
    quick = sorted(node for node in leaves
                   if node.rsrc_id in (wanted if node.is_update else stored))
    for first in range(0, len(quick), _BATCH):
        # The broker serves workers in turn. Left to it, one of two would get
        # every question, and the other every batch.
        worker = start_pace.worker_with_room(_LONGEST_WAIT) if first else None
        if parking.is_leaving():
            break  # the supervisor will send the rest
        namespaces.client(_NAMESPACE, worker_api.TOPIC, server=worker).cast(
            stack.context, 'start',
            nodes=[(node.rsrc_id, node.is_update)
                   for node in quick[first:first + _BATCH]],
            current_traversal=stack.current_traversal,
            data=sync_point.serialize_input_data({}),
            adopt_stack_data=stack.adopt_stack_data, converge=stack.converge,
            abandon=abandon)
    return leaves.difference(quick)
