# SPDX-License-Identifier: Apache-2.0

"""The requests that the commands make of Heat."""

import contextlib
import itertools
import re
from typing import Any
from typing import TypeVar
from urllib import parse

from keystoneauth1 import exceptions as keystone_errors
from keystoneauth1 import session as keystone_session
from openstack import connection
from openstack import proxy
from openstack import resource
from osc_lib import exceptions
import requests

from heat_signals_client import escaping
from heat_signals_client import sdk

Json = dict[str, Any]
_R = TypeVar('_R', bound=resource.Resource)

# Longer than Heat waits for its engine, so that Heat gets to say so.
_SECONDS_TO_ANSWER = 120
# With keystoneauth's back-off, this rides out a restart of 30 s.
_RETRIES = 6


class Error(exceptions.CommandError):
    def __init__(self, message: str) -> None:
        super().__init__(escaping.printable(message))


class Refused(Error):
    """Heat did not do it."""


class NotFound(Refused):
    pass


class Unavailable(Error):
    """Heat may have done it, or not."""


class Proxy(proxy.Proxy):
    """It rides out a restart, logs no body, and raises our own errors."""

    def request(self, url: str, method: str, *args: Any,
                **options: Any) -> requests.Response:
        try:
            # Not logged: configs and resources hold the servers' credentials.
            response = super().request(url, method, *args, **{
                'log': False, 'headers': {'Accept': 'application/json'},
                'timeout': self.session.timeout or _SECONDS_TO_ANSWER,
                'retriable_status_codes': [502, 503, 504], **options})
        except keystone_errors.ClientException as error:
            raise Unavailable(str(error)) from error
        if not response.ok:
            raise _error(response)
        try:
            if response.content and not url.endswith('.sh'):
                response.json()
        except ValueError:
            raise Unavailable(f'The answer to {method} {url} is not JSON.')
        return response


class Heat:
    def __init__(self, session: keystone_session.Session,
                 **endpoint: Any) -> None:
        # Each proxy finds the connection by its session.
        self._connection = connection.Connection(session=session)
        self._http, self._once = (
            Proxy(self._connection.session, service_type='orchestration',
                  connect_retries=retries, status_code_retries=retries,
                  **endpoint) for retries in (_RETRIES, 0))

    def require_patches(self) -> None:
        """Find out by reading: stock Heat ignores fields it cannot know."""
        try:
            self._once.get('/software_rollouts', params={'limit': 1})
        except NotFound:
            raise Refused('This command needs a Heat with the heat-signals '
                          'patches. Nothing was changed.') from None
        except Refused:
            pass  # a policy may forbid this, and allow the command

    def create_config(self, fields: Json) -> str:
        return str(self._post('/software_configs',
                              fields)['software_config']['id'])

    def config(self, config_id: str) -> Json:
        return dict(self._call('GET', _path(
            'software_configs', config_id))['software_config'])

    def delete_config(self, config_id: str) -> None:
        with contextlib.suppress(NotFound):
            self._call('DELETE', _path('software_configs', config_id))

    def deployment(self, deployment_id: str) -> Json:
        return dict(self._call('GET', _path(
            'software_deployments', deployment_id))['software_deployment'])

    def signal(self, deployment_id: str, details: Json) -> None:
        self._post(_path('software_deployments', deployment_id, 'signal'),
                   details)

    def start_rollout(self, fields: Json) -> Json:
        """Its request_key makes this safe to send again."""
        return sdk.Rollout(**fields).create(self._http)

    def retry_rollout(self, rollout_id: str, fields: Json) -> Json:
        return _by_id(sdk.Rollout, rollout_id).retry(self._http, **fields)

    def cancel_rollout(self, rollout_id: str) -> Json:
        return _by_id(sdk.Rollout, rollout_id).cancel(self._http)

    def delete_rollout(self, rollout_id: str) -> None:
        _by_id(sdk.Rollout, rollout_id).delete(self._http)

    def rollout(self, rollout_id: str) -> Json:
        return _by_id(sdk.Rollout, rollout_id).fetch(self._http)

    def rollouts(self, limit: int | None, **filters: object) -> list[Json]:
        return self._list(sdk.Rollout, limit, filters)

    def runs(self, limit: int | None, **filters: object) -> list[Json]:
        return self._list(sdk.Run, limit, filters)

    def run(self, run_id: str) -> Json:
        return _by_id(sdk.Run, run_id).fetch(self._http)

    def erase_output(self, run_id: str) -> None:
        _by_id(sdk.Run, run_id).erase_output(self._http)

    def servers(self, limit: int | None = None,
                **filters: object) -> list[Json]:
        return self._list(sdk.Server, limit, filters)

    def server(self, server_id: str) -> Json:
        return _by_id(sdk.Server, server_id).fetch(self._http)

    def register_server(self, name: str, tags: list[str]) -> Json:
        return sdk.Server(name=name, tags=tags).create(self._once)

    def update_server(self, server_id: str, fields: Json) -> None:
        server = _by_id(sdk.Server, server_id)
        for name, value in fields.items():
            setattr(server, name, value)  # which marks it as changed
        server.commit(self._http)

    def replace_poll_url(self, server_id: str) -> Json:
        return _by_id(sdk.Server, server_id).replace_poll_url(self._http)

    def delete_server(self, server_id: str) -> None:
        with contextlib.suppress(NotFound):
            _by_id(sdk.Server, server_id).delete(self._http)

    def hold(self, server_id: str, reason: str | None) -> None:
        _by_id(sdk.Server, server_id).hold(self._http, reason)

    def release(self, server_id: str) -> None:
        _by_id(sdk.Server, server_id).release(self._http)

    def _list(self, kind: type[resource.Resource], limit: int | None,
              filters: Json) -> list[Json]:
        given = {name: value for name, value in filters.items()
                 if value not in (None, [])}
        return list(itertools.islice(kind.list(
            self._http, limit=min(limit or sdk.PAGE, sdk.PAGE), **given),
            limit))

    def rerun(self, deployment: Json, server_ids: list[str]) -> list[Json]:
        return list(self._post(
            _own_path(deployment) + '/rerun',
            {'servers': server_ids} if server_ids else {})['software_runs'])

    def enrolment_script(self) -> str:
        try:
            return self._http.get('/enrol.sh').text
        except NotFound:
            raise Refused('This Heat serves no agent: it is too old, or has '
                          'capability URLs turned off. Nothing was changed. '
                          'For the stock agents, give --url-only.') from None

    def create_token(self, fields: Json) -> Json:
        return dict(self._post('/software_enrolment_tokens',
                               fields)['software_enrolment_token'])

    def tokens(self) -> list[Json]:
        return list(self._call(
            'GET', '/software_enrolment_tokens')['software_enrolment_tokens'])

    def revoke_token(self, token_id: str) -> None:
        self._call('DELETE', _path('software_enrolment_tokens', token_id))

    def stack_id(self, name_or_id: str) -> str:
        """Identify a stack, which its runs may have outlived."""
        try:
            return str(self.stack(name_or_id)['id'])
        except NotFound:
            if re.fullmatch('[0-9a-f-]{36}', name_or_id):
                return name_or_id
        raise NotFound(f'No stack is named {name_or_id}. For one that has '
                       f'been deleted, give its ID.')

    def stack(self, name_or_id: str) -> Json:
        return dict(self._call('GET', _path('stacks', name_or_id),
                               params={'resolve_outputs': False})['stack'])

    def resources(self, stack: Json) -> list[Json]:
        """List the resources of a stack and of all that are nested in it."""
        # Heat lowers the depth to its own limit.
        return list(self._call(
            'GET', _path('stacks', stack['stack_name'], stack['id'],
                         'resources'),
            params={'nested_depth': 1000})['resources'])

    def attributes(self, listed: Json, *extra: str) -> Json:
        found = self._call('GET', _own_path(listed),
                           params={'with_attr': extra})
        return found['resource'].get('attributes') or {}

    def _post(self, path: str, body: Json) -> Any:
        # Sent again, it could make a second config, or end a later run.
        response = self._once.post(path, json=body)
        return response.json() if response.content else None

    def _call(self, method: str, path: str, **options: Any) -> Any:
        response = self._http.request(path, method, **options)
        return response.json() if response.content else None


def link(listed: Json, relation: str) -> str:
    return next((str(item['href']) for item in listed['links']
                 if item['rel'] == relation), '')


def _own_path(listed: Json) -> str:
    # The link's host may be one that only Heat's proxy can reach.
    return '/stacks/' + link(listed, 'self').partition('/stacks/')[2]


def _by_id(kind: type[_R], resource_id: str) -> _R:
    """The SDK puts an ID in the URL as it is."""
    return kind.existing(id=_path(resource_id)[1:])


def _path(*steps: str) -> str:
    if not all(step.strip('.') for step in steps):
        raise Refused('A name or ID cannot be empty, or only dots.')
    return ''.join('/' + parse.quote(step, safe='', errors='replace')
                   for step in steps)


def _error(response: requests.Response) -> Error:
    status = response.status_code
    try:
        message = response.json()['error']['message']
    except (ValueError, LookupError, TypeError):
        message = response.reason
    error = (NotFound if status == 404
             else Refused if status < 500 else Unavailable)
    return error(f'{message} (HTTP {status})')
