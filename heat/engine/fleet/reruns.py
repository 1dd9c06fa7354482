# SPDX-License-Identifier: Apache-2.0

"""Running a stack's deployment, or a group's, again with no template edit.

The runs are recorded as owed, and a catch-up carries them out. So they keep to
the group's batches and budgets, and dependents follow if the outputs change.
"""

import copy
import typing

from heat.common import context
from heat.common import exception
from heat.common.i18n import _
from heat.db.software import catch_ups as db_catch_ups
from heat.engine.fleet import catch_ups
from heat.engine import resource
from heat.engine.resources.openstack.heat import software_deployment
from heat.engine.software import explain
from heat.engine.software import holds
from heat.engine.software import schema
from heat.engine import stack as parser
from heat.rpc import software as rpc

if typing.TYPE_CHECKING:
    from heat.engine import service

Deployment = software_deployment.SoftwareDeployment


def _idle_root(stack: parser.Stack) -> parser.Stack:
    if not stack.convergence:
        raise exception.NotSupported(feature=_(
            'On the legacy engine, running deployments again'))
    root: parser.Stack = parser.Stack.load(stack.context,
                                           stack.root_stack_id())
    if not db_catch_ups.idle_stacks(root.context, [root.id]):
        raise exception.RerunConflict(reason=_(
            'the stack is %s, and must be complete and at rest'
        ) % '_'.join(root.state))
    if why := catch_ups.objection(root):
        raise exception.RerunConflict(reason=why)
    return root


def _deployments(rsrc: resource.Resource) -> list[Deployment]:
    nested = rsrc.nested() if isinstance(
        rsrc, software_deployment.SoftwareDeploymentGroup) else None
    found = list(nested.values()) if nested is not None else [rsrc]
    deployments = [each for each in found if isinstance(each, Deployment)]
    if len(deployments) < len(found):
        raise exception.Invalid(reason=_(
            '%s is not a software deployment, or a group of them.')
            % rsrc.name)
    return [each for each in deployments if each.action != each.INIT]


def _choose(rsrc: resource.Resource,
            server_ids: list[str] | None) -> list[Deployment]:
    """Of all its servers, leave out those that are held."""
    server_of = {each: str(each.driver.attribute(schema.SERVER_ID))
                 for each in _deployments(rsrc)}
    wanted = set(server_ids or server_of.values())
    if unknown := wanted.difference(server_of.values()):
        raise exception.Invalid(
            reason=_('"servers" has %(id)a, which %(name)s does not deploy '
                     'to.') % {'id': min(unknown), 'name': rsrc.name})
    chosen = [each for each in server_of if server_of[each] in wanted]
    held = {each for each in chosen if each.driver.is_held()}
    if held and (server_ids or len(held) == len(chosen)):
        raise holds.refusal(min(server_of[each] for each in held))
    if not chosen:
        raise exception.RerunConflict(
            reason=_('%s has no server') % rsrc.name)
    if not chosen[0].driver.action_to_rerun():
        raise exception.Invalid(reason=_(
            '%s runs on neither CREATE nor UPDATE.') % rsrc.name)
    return [each for each in chosen if each not in held]


class Endpoint:
    target = rpc.TARGET

    def __init__(self, engine: 'service.EngineService') -> None:
        self._engine = engine

    @context.request_context
    def rerun_resource(self, cnxt: context.RequestContext,
                       identity: dict[str, str], name: str,
                       servers: list[str] | None) -> list[dict[str, object]]:
        stack = parser.Stack.load(
            cnxt, stack=self._engine._get_stack(cnxt, identity))
        if name not in stack:
            raise exception.ResourceNotFound(resource_name=name,
                                             stack_name=stack.name)
        root = _idle_root(stack)
        chosen = _choose(stack[name], servers)
        traversal = catch_ups.new_traversal(root)
        owed = [each.driver.owe_rerun(traversal) for each in chosen]
        root.thread_group_mgr = self._engine.thread_group_mgr
        root.converge_stack(
            copy.deepcopy(root.t), new_traversal_id=traversal,
            pre_converge=lambda: root.add_progress_event(
                _('Running %s again.') % name))
        return [explain.format_run(run) for run in owed]
