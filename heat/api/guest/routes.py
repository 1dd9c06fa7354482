# SPDX-License-Identifier: Apache-2.0

"""The requests that servers make: one table, and the router that follows it.

Each API's wsgi.py mounts the router in front of its pipeline. It answers
capability URLs itself, and must not read the identity headers, which nothing
has checked yet.
"""

import base64
from collections import abc
import contextlib
import dataclasses
import functools
import re
from urllib import parse
from wsgiref import types

from oslo_config import cfg
from oslo_log import log as logging
from oslo_middleware import cors
from oslo_middleware import request_id
import webob
import webob.dec
import webob.exc

from heat.api.guest import availability
from heat.api.guest import bodies
from heat.api.guest import pauses
from heat.api.guest import polls
from heat.api.middleware import fault
from heat.common import capability
from heat.common import context
from heat.common import exception
from heat.common import wsgi
from heat.rpc import software as rpc

LOG = logging.getLogger(__name__)

# A client may name the version in its Accept header instead.
VERSION = r'(?:.*?/v1(?:\.0)?)?'
ID = '([0-9a-f-]{36})'
_FOUND = 'heat.guest_route'
POLL_PATH = f'/server_metadata/{ID}'
_RESOURCE = f'/{ID}/resources/([^/]+)'
_SIGNAL, _POLL = ('POST', 'PUT'), ('GET', 'HEAD')


@dataclasses.dataclass(frozen=True)
class Route:
    path: str
    methods: tuple[str, ...]
    # For a capability URL. Others go on to authentication and Heat's router.
    answer: abc.Callable[..., webob.Response] | None = None
    query: str = ''
    # A signature covers one verb, which then stands for each of `methods`.
    signed_for: str | None = None
    # For a request that authentication has refused. None upholds the refusal.
    appeal: abc.Callable[..., webob.Response | None] | None = None


def nobody(req: wsgi.Request) -> context.RequestContext:
    return context.RequestContext(
        is_admin=False, request_id=req.environ.get(request_id.ENV_REQUEST_ID))


def proof(environ: types.WSGIEnvironment) -> capability.Proof:
    query = parse.parse_qs(environ.get('QUERY_STRING', ''))
    return capability.prove(query.get('token', [''])[0] or _password(environ))


def _password(environ: types.WSGIEnvironment) -> str:
    with contextlib.suppress(ValueError):
        encoded = environ.get('HTTP_AUTHORIZATION', '').partition(' ')[2]
        return base64.b64decode(encoded).decode().partition(':')[2]
    return ''


def _check_header(req: wsgi.Request) -> webob.Response:
    return webob.Response(status=204 if _password(req.environ) else 412)


def may_be_kept(environ: types.WSGIEnvironment) -> bool:
    return 'no-cache' not in environ.get('HTTP_CACHE_CONTROL', '')


def _signal_run(req: wsgi.Request, entity_id: str) -> webob.Response:
    rpc.call_insistently(
        nobody(req), 'signal', 3, cfg.CONF.rpc_response_timeout, rpc.RUN_URL,
        entity_id=entity_id, proof=proof(req.environ),
        reading=bodies.receive(req).reading())
    return webob.Response(json={})


def _signal_handle_url(req: wsgi.Request, entity_id: str) -> webob.Response:
    # It is sent once, since a signal with no ID would count twice.
    rpc.call(nobody(req), 'signal', rpc.HANDLE_URL, entity_id=entity_id,
             proof=proof(req.environ), reading=bodies.receive(req).reading())
    return webob.Response(json={})


def _signal_handle(req: wsgi.Request, stack_id: str, name: str,
                   credential: str | None) -> webob.Response | None:
    """Take a handle's own credential, though Keystone has let it expire.

    Servers have it in their user data, so a new one would replace them all.
    """
    if credential and cfg.CONF.capability_urls.enabled:
        with contextlib.suppress(exception.NotFound):
            rpc.call(nobody(req), 'signal_by_credential', rpc.HANDLE_URL,
                     stack_id=stack_id, name=name,
                     digest=capability.digest(credential),
                     reading=bodies.receive(req).reading())
            return webob.Response(json={})
    return None


def _by_token(req: wsgi.Request, stack_id: str,
              name: str) -> webob.Response | None:
    return _signal_handle(req, stack_id, name, req.headers.get('X-Auth-Token'))


def _by_signature(req: wsgi.Request, stack_id: str,
                  name: str) -> webob.Response | None:
    return _signal_handle(req, stack_id, parse.unquote(name),
                          req.GET.get('Signature'))


@functools.cache
def polls_of_this_process() -> polls.Polls:
    return polls.Polls()


def _poll(req: wsgi.Request, entity_id: str) -> webob.Response:
    response = webob.Response(content_type='application/json',
                              cache_control='no-store')
    # The agent sends HEAD first and ignores it, so that tells nothing.
    if req.method == 'GET':
        url = entity_id, proof(req.environ)['token']
        response.body = polls_of_this_process().answer(
            url, req.environ.get(request_id.ENV_REQUEST_ID),
            may_be_kept(req.environ))
        response.headers.update(pauses.after_poll(url, req.environ))
    return response


_HEADER_CHECK = Route(capability.HEADER_CHECK, _POLL, _check_header)
_RUN_SIGNAL = Route(f'/deployment_signals/{ID}', _SIGNAL, _signal_run)
HEAT_API = (
    _HEADER_CHECK,
    Route(POLL_PATH, _POLL, _poll),
    _RUN_SIGNAL,
    Route(f'/handle_signals/{ID}', _SIGNAL, _signal_handle_url),
    Route('/[^/]+/software_deployments/.+/signal', _SIGNAL),
    Route(f'/[^/]+/stacks/[^/]+{_RESOURCE}/signal', _SIGNAL, appeal=_by_token),
    Route('/[^/]+/stacks/.+/resources/.+/signal', _SIGNAL),
    Route('/[^/]+/stacks/.+/resources/.+/metadata', _POLL),
)
CFN_API = (
    _HEADER_CHECK,
    _RUN_SIGNAL,
    Route(f'/waitcondition/.+{_RESOURCE}', _SIGNAL, appeal=_by_signature,
          signed_for='PUT'),
    Route('/(?:signal|waitcondition)/.+', _SIGNAL),
    Route('.*', _POLL, query='Action=DescribeStackResource'),
)


class Router:
    def __init__(self, name: str, pipeline: types.WSGIApplication,
                 routes: abc.Iterable[Route],
                 render: abc.Callable[[Exception], object] | None = None
                 ) -> None:
        """`render` is for an API whose errors are not in heat-api's form."""
        self._pipeline = pipeline
        self._routes = [(re.compile(VERSION + route.path), route)
                        for route in routes]
        self._render = render
        self._own = cors.CORS(request_id.RequestId(
            self._follow if render else fault.FaultWrapper(self._follow)),
            cfg.CONF)
        availability.announce(name)

    @webob.dec.wsgify(RequestClass=wsgi.Request)
    def __call__(self, req: wsgi.Request) -> object:
        # The pipeline refuses a path that is not UTF-8.
        with contextlib.suppress(UnicodeDecodeError):
            for pattern, route in self._routes:
                path = pattern.fullmatch(req.path_info)
                if path and route.query in req.query_string and (
                        cfg.CONF.capability_urls.enabled or not route.answer):
                    req.environ[_FOUND] = route, path.groups()
                    return self._own
        return self._pipeline

    @webob.dec.wsgify(RequestClass=wsgi.Request)
    def _follow(self, req: wsgi.Request) -> object:
        route, arguments = req.environ[_FOUND]
        path = req.path  # routing changes it
        try:
            return availability.watch(
                req, lambda: self._answer(req, route, arguments))
        except Exception as error:
            is_ours = isinstance(error, exception.HeatException)
            if route.answer and not is_ours:
                LOG.exception('Failed to answer %s', path)
            if self._render and (route.answer or is_ours):
                return self._render(error)
            raise

    def _answer(self, req: wsgi.Request, route: Route,
                arguments: tuple[str, ...]) -> webob.Response:
        if route.answer is None:
            return self._pass_on(req, route, arguments)
        if req.method not in route.methods:
            return webob.exc.HTTPMethodNotAllowed(
                headers={'Allow': ', '.join(route.methods)})
        return route.answer(req, *arguments)

    def _pass_on(self, req: wsgi.Request, route: Route,
                 arguments: tuple[str, ...]) -> webob.Response:
        if not (route.methods == _SIGNAL and req.method in _SIGNAL):
            return req.get_response(self._pipeline)
        bodies.keep_from_form_parsing(req)
        req.method = route.signed_for or req.method
        response = req.get_response(self._pipeline)
        if route.appeal and response.status_code in (401, 403):
            return route.appeal(req, *arguments) or response
        return response
