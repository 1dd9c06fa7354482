# SPDX-License-Identifier: Apache-2.0

"""Answers capability URLs, ahead of authentication.

Nothing has checked the request's identity headers yet, so they are not read.
"""

from collections import abc
import re
from typing import Any
from typing import Protocol
from urllib import parse

from oslo_config import cfg
from oslo_log import log as logging
from oslo_middleware import request_id
import webob
import webob.dec
import webob.exc

from heat.api.middleware import signal_reader
from heat.common import capability
from heat.common import context
from heat.common import exception
from heat.common import wsgi
from heat.rpc import namespaces

LOG = logging.getLogger(__name__)

_PATH = re.compile(r'/([a-z_]+)/([0-9a-f-]{36})')


class Route(Protocol):
    methods: tuple[str, ...]

    def answer(self, req: Any, kind: str, entity_id: str) -> Any:
        """Return the response, or raise a HeatException."""


def ask_engine(req: Any, kind: str, method: str,
               call: abc.Callable[..., Any] | None = None,
               **arguments: Any) -> Any:
    """Call the namespace of that kind of URL, as nobody, with its proof."""
    query = parse.parse_qs(req.query_string)
    nobody = context.RequestContext(
        is_admin=False, request_id=req.environ.get(request_id.ENV_REQUEST_ID))
    return (call or namespaces.call)(
        nobody, kind, method,
        proof=capability.prove(query.get('token', [''])[0]), **arguments)


class SignalRoute:
    methods: tuple[str, ...] = ('POST', 'PUT')

    def answer(self, req: Any, kind: str, entity_id: str) -> Any:
        ask_engine(req, kind, 'signal', entity_id=entity_id,
                   reading=signal_reader.receive(req).reading())
        return webob.Response(json={})


class Middleware:
    def __init__(self, application: Any, routes: abc.Mapping[str, Route],
                 render: abc.Callable[[Exception], Any] | None = None) -> None:
        """`render` is for a pipeline with no filter that renders errors."""
        self._application = application
        self._routes = routes
        self._render = render

    @webob.dec.wsgify(RequestClass=wsgi.Request)
    def __call__(self, req: Any) -> Any:
        path = _PATH.fullmatch(req.path_info)
        if not (path and path[1] in self._routes
                and cfg.CONF.capability_urls.enabled):
            return self._application
        route = self._routes[path[1]]
        if req.method not in route.methods:
            return webob.exc.HTTPMethodNotAllowed(
                headers={'Allow': ', '.join(route.methods)})
        try:
            return route.answer(req, *path.groups())
        except Exception as error:
            if not isinstance(error, exception.HeatException):
                LOG.exception('Failed to answer %s', req.path)
            if self._render is None:
                raise
            return self._render(error)
