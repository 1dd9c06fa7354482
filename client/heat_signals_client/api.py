# SPDX-License-Identifier: Apache-2.0

"""The requests that the commands make of Heat."""

from collections import abc
import contextlib
import re
from typing import Any
from urllib import parse

from keystoneauth1 import adapter
from keystoneauth1 import exceptions as keystone_errors
from osc_lib import exceptions
import requests

from heat_signals_client import escaping

Json = dict[str, Any]

# Longer than Heat waits for its engine, so that Heat gets to say so.
_SECONDS_TO_ANSWER = 120
# With keystoneauth's back-off, this rides out a restart of 30 s.
_RETRIES = 6
# The most items that Heat gives in one answer.
_PAGE = 1000


class Error(exceptions.CommandError):
    def __init__(self, message: str) -> None:
        super().__init__(escaping.printable(message))


class Refused(Error):
    """Heat did not do it."""


class NotFound(Refused):
    pass


class Unavailable(Error):
    """Heat may have done it, or not."""


class Heat:
    def __init__(self, http: adapter.Adapter) -> None:
        self._http = http

    def require_patches(self) -> None:
        """Find out by reading: stock Heat ignores fields it cannot know."""
        response = self._send('GET', '/software_rollouts', retries=0,
                              params={'limit': 1})
        if response.status_code == 404:
            raise Refused('This command needs a Heat with the heat-signals '
                          'patches, signals.2 or later. Nothing was changed.')
        if response.status_code >= 500:
            raise _error(response)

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
        return self._rollout('POST', json=fields)

    def retry_rollout(self, rollout_id: str, fields: Json) -> Json:
        return self._rollout('POST', rollout_id, 'retry', json=fields)

    def cancel_rollout(self, rollout_id: str) -> Json:
        return self._rollout('POST', rollout_id, 'cancel')

    def delete_rollout(self, rollout_id: str) -> None:
        self._call('DELETE', _path('software_rollouts', rollout_id))

    def rollout(self, rollout_id: str) -> Json:
        return self._rollout('GET', rollout_id)

    def _rollout(self, method: str, *steps: str, **options: Any) -> Json:
        return dict(self._call(method, _path('software_rollouts', *steps),
                               **options)['software_rollout'])

    def rollouts(self, limit: int | None, **filters: str | None) -> list[Json]:
        return self._pages('software_rollouts', limit, filters)

    def runs(self, limit: int | None, **filters: str | None) -> list[Json]:
        return self._pages('software_runs', limit, filters)

    def _pages(self, kind: str, limit: int | None,
               filters: dict[str, str | None]) -> list[Json]:
        def fetch(**params: object) -> list[Json]:
            return list(self._call('GET', f'/{kind}', params=params)[kind])
        return pages(fetch, limit, filters)

    def run(self, run_id: str) -> Json:
        return dict(
            self._call('GET', _path('software_runs', run_id))['software_run'])

    def erase_output(self, run_id: str) -> None:
        self._call('DELETE', _path('software_runs', run_id, 'output'))

    def servers(self, **filters: object) -> list[Json]:
        return list(self._call('GET', '/software_servers',
                               params=filters)['software_servers'])

    def server(self, server_id: str) -> Json:
        return self._server('GET', _path('software_servers', server_id))

    def register_server(self, name: str, tags: list[str]) -> Json:
        return self._server('POST', '/software_servers', retries=0,
                            json={'name': name, 'tags': tags})

    def update_server(self, server_id: str, fields: Json) -> Json:
        return self._server('PATCH', _path('software_servers', server_id),
                            json=fields)

    def replace_poll_url(self, server_id: str) -> Json:
        return self._server('POST',
                            _path('software_servers', server_id, 'poll_url'))

    def delete_server(self, server_id: str) -> None:
        with contextlib.suppress(NotFound):
            self._call('DELETE', _path('software_servers', server_id))

    def hold(self, server_id: str, reason: str | None) -> Json:
        return self._server(
            'PUT', _path('software_servers', server_id, 'hold'),
            json={'reason': reason})

    def release(self, server_id: str) -> None:
        self._call('DELETE', _path('software_servers', server_id, 'hold'))

    def _server(self, method: str, path: str, **options: Any) -> Json:
        return dict(self._call(method, path, **options)['software_server'])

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

    def attributes(self, resource: Json, *extra: str) -> Json:
        # The link's host may be one that only Heat's proxy can reach.
        path = '/stacks/' + link(resource, 'self').partition('/stacks/')[2]
        found = self._call('GET', path, params={'with_attr': extra})
        return found['resource'].get('attributes') or {}

    def _post(self, path: str, body: Json) -> Any:
        # Sent again, it could make a second config, or end a later run.
        return self._call('POST', path, json=body, retries=0)

    def _call(self, method: str, path: str, **options: Any) -> Any:
        response = self._send(method, path, **options)
        if not response.ok:
            raise _error(response)
        try:
            return response.json() if response.content else None
        except ValueError:
            raise Unavailable(f'The answer to {method} {path} is not JSON.')

    def _send(self, method: str, path: str, retries: int = _RETRIES,
              **options: Any) -> requests.Response:
        try:
            # Not logged: configs and resources hold the servers' credentials.
            return self._http.request(
                path, method, raise_exc=False, log=False,
                headers={'Accept': 'application/json'},
                timeout=self._http.session.timeout or _SECONDS_TO_ANSWER,
                connect_retries=retries, status_code_retries=retries,
                retriable_status_codes=[502, 503, 504], **options)
        except keystone_errors.ClientException as error:
            raise Unavailable(str(error)) from error


def pages(fetch: abc.Callable[..., list[Json]], limit: int | None,
          filters: abc.Mapping[str, object]) -> list[Json]:
    """Fetch a list, in as many requests as it takes."""
    found: list[Json] = []
    while size := min(_PAGE, limit - len(found)) if limit else _PAGE:
        page = fetch(limit=size, **filters)
        found += page
        if len(page) < size:
            break
        filters = {**filters, 'marker': page[-1]['id']}
    return found


def link(resource: Json, relation: str) -> str:
    return next((str(item['href']) for item in resource['links']
                 if item['rel'] == relation), '')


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
