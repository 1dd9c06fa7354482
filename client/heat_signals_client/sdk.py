# SPDX-License-Identifier: Apache-2.0

"""Servers, runs and rollouts as openstacksdk resources.

Each method takes a connection's proxy for the orchestration service::

    heat = openstack.connect(cloud='mine').orchestration
    for server in Server.list(heat, tags=['web']):
        print(server.name, server.reachability)
"""

from collections import abc
from typing import Any, TypeVar

from keystoneauth1 import adapter
from openstack import exceptions
from openstack import resource
from openstack import utils

Body = resource.Body
_R = TypeVar('_R', bound='_Resource')
# The most items that Heat gives in one answer.
PAGE = 1000


class _Resource(resource.Resource):
    allow_list = allow_fetch = True

    @classmethod
    def list(cls: type[_R], session: adapter.Adapter, *args: Any,
             **params: Any) -> abc.Generator[_R, None, None]:
        """Ask for pages that are as long as Heat gives."""
        return super().list(session, *args, **{'limit': PAGE, **params})

    def create(self: _R, session: adapter.Adapter, prepend_key: bool = False,
               *args: Any, **kwargs: Any) -> _R:
        return super().create(session, prepend_key, *args, **kwargs)

    def _act(self: _R, session: adapter.Adapter, method: str, action: str,
             body: abc.Mapping[str, object] | None = None) -> _R:
        """Return what Heat answers with, or else this resource."""
        response = session.request(
            utils.urljoin(self.base_path, self.id, action), method, json=body)
        exceptions.raise_from_response(response)
        return (self.existing(**response.json()[self.resource_key])
                if response.content else self)


class Server(_Resource):
    base_path = '/software_servers'
    resource_key, resources_key = 'software_server', 'software_servers'
    allow_create = allow_commit = allow_delete = True
    _query_mapping = resource.QueryParameters(
        'name', 'stack_id', 'reachability', 'held', 'behind', 'tags',
        any_tags='tags-any', not_tags='not-tags')

    tags = Body('tags', type=list)
    stack_id = Body('stack_id')
    stack_name = Body('stack_name')
    resource_path = Body('resource_path')
    transport = Body('transport')
    agent_version = Body('agent_version')
    hostname = Body('hostname')
    duplicate = Body('duplicate')
    last_poll_at = Body('last_poll_at')
    reachability = Body('reachability')
    held = Body('held', type=bool)
    held_by = Body('held_by', type=list)
    hold_reason = Body('hold_reason')
    held_at = Body('held_at')
    hold_user_id = Body('hold_user_id')
    behind = Body('behind', type=bool)
    behind_because = Body('behind_because', type=list)
    #: Only create() and replace_poll_url() give it.
    poll_url = Body('poll_url')

    def commit(self, session: adapter.Adapter, prepend_key: bool = False,
               *args: Any, **kwargs: Any) -> 'Server':
        return super().commit(session, prepend_key, *args, **kwargs)

    def hold(self, session: adapter.Adapter,
             reason: str | None = None) -> 'Server':
        return self._act(session, 'PUT', 'hold', {'reason': reason})

    def release(self, session: adapter.Adapter) -> None:
        self._act(session, 'DELETE', 'hold')

    def replace_poll_url(self, session: adapter.Adapter) -> 'Server':
        return self._act(session, 'POST', 'poll_url')


class Run(_Resource):
    base_path = '/software_runs'
    resource_key, resources_key = 'software_run', 'software_runs'
    _query_mapping = resource.QueryParameters(
        'server_id', 'deployment_id', 'stack_id', 'rollout_id', 'state',
        'since', 'ended_since')

    deployment_id = Body('deployment_id')
    config_id = Body('config_id')
    server_id = Body('server_id')
    server_name = Body('server_name')
    stack_id = Body('stack_id')
    resource_name = Body('resource_name')
    rollout_id = Body('rollout_id')
    action = Body('action')
    state = Body('state')
    script_state = Body('script_state')
    code = Body('code')
    reason = Body('reason')
    exit_code = Body('exit_code')
    progress = Body('progress')
    progress_at = Body('progress_at')
    started_by = Body('started_by')
    started_by_name = Body('started_by_name')
    ended_by = Body('ended_by')
    created_at = Body('created_at')
    published_at = Body('published_at')
    served_at = Body('served_at')
    ended_at = Body('ended_at')
    erased_at = Body('erased_at')
    erased_by = Body('erased_by')
    #: Only fetch() gives this and those that follow.
    config = Body('config')
    input_values = Body('input_values')
    output_values = Body('output_values')
    output_cut = Body('output_cut')
    transitions = Body('transitions')

    def erase_output(self, session: adapter.Adapter) -> None:
        self._act(session, 'DELETE', 'output')


class Rollout(_Resource):
    base_path = '/software_rollouts'
    resource_key, resources_key = 'software_rollout', 'software_rollouts'
    allow_create = allow_delete = True
    _query_mapping = resource.QueryParameters('status')

    status = Body('status')
    status_reason = Body('status_reason')
    code = Body('code')
    total = Body('total')
    counts = Body('counts')
    comment = Body('comment')
    config_id = Body('config_id')
    action = Body('action')
    signal_transport = Body('signal_transport')
    timeout = Body('timeout')
    delivery_timeout = Body('delivery_timeout')
    heartbeat_timeout = Body('heartbeat_timeout')
    fail_if_lost = Body('fail_if_lost')
    canary = Body('canary')
    max_parallel = Body('max_parallel')
    max_errors = Body('max_errors')
    skip_silent = Body('skip_silent')
    keep = Body('keep')
    keep_input_values = Body('keep_input_values')
    retry_of = Body('retry_of')
    retried_as = Body('retried_as')
    started_by = Body('started_by')
    cancelled_by = Body('cancelled_by')
    created_at = Body('created_at')
    ended_at = Body('ended_at')
    #: This and those that follow are for create(). Heat does not show them.
    servers = Body('servers')
    tags = Body('tags')
    any_tags = Body('tags-any')
    not_tags = Body('not-tags')
    input_values = Body('input_values')
    server_input_values = Body('server_input_values')
    secret_inputs = Body('secret_inputs')
    allow_unknown = Body('allow_unknown')
    request_key = Body('request_key')

    def cancel(self, session: adapter.Adapter) -> 'Rollout':
        return self._act(session, 'POST', 'cancel')

    def retry(self, session: adapter.Adapter, **changes: object) -> 'Rollout':
        """Start a new rollout, on the servers where this did not succeed."""
        return self._act(session, 'POST', 'retry', changes)
