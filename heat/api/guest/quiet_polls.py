# SPDX-License-Identifier: Apache-2.0

"""The first thing in heat-api, which answers polls with no news.

A fleet sends hundreds of them a second, and the other filters would take most
of their time. So this is plain WSGI, and passes on whatever it cannot answer
from memory. The router would give the same answers.
"""

from collections import abc
import re
from wsgiref import types

from oslo_config import cfg
from oslo_context import context
from oslo_middleware import request_id

from heat.api.guest import pauses
from heat.api.guest import routes

_PATH = re.compile(routes.VERSION + routes.POLL_PATH)


def _known(environ: types.WSGIEnvironment
           ) -> tuple[bytes, list[tuple[str, str]]] | None:
    path = _PATH.fullmatch(environ.get('PATH_INFO', ''))
    # A browser sends Origin, and needs the headers of the cors filter.
    if (not path or 'HTTP_ORIGIN' in environ
            or not cfg.CONF.capability_urls.enabled):
        return None
    if environ['REQUEST_METHOD'] == 'HEAD':
        return b'', []
    if environ['REQUEST_METHOD'] == 'GET' and routes.may_be_kept(environ):
        url = path[1], routes.proof(environ)['token']
        if body := routes.polls_of_this_process().kept(url):
            return body, pauses.after_poll(url, environ)
    return None


class Filter:
    def __init__(self, application: types.WSGIApplication,
                 conf: cfg.ConfigOpts | None = None) -> None:
        self._application = application

    def __call__(self, environ: types.WSGIEnvironment,
                 start_response: types.StartResponse) -> abc.Iterable[bytes]:
        if not (known := _known(environ)):
            return self._application(environ, start_response)
        body, headers = known
        start_response('200 OK', [
            *headers,
            ('Content-Type', 'application/json'),
            ('Content-Length', str(len(body))),
            ('Cache-Control', 'no-store'),
            (request_id.HTTP_RESP_HEADER_REQUEST_ID,
             context.generate_request_id())])
        return [body]
