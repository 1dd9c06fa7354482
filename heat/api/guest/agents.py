# SPDX-License-Identifier: Apache-2.0

"""The requests that only Heat's own agent makes. Its polls are as any."""

import threading
import time
from typing import Any

import webob

from heat.api.guest import bodies
from heat.api.guest import pauses
from heat.api.guest import routes
from heat.api.openstack.v1 import deployment_fields as fields
from heat.api.openstack.v1 import software_schemas as schemas
from heat.common import agent_delivery
from heat.common import capability
from heat.common.i18n import _
from heat.common import signal_body
from heat.common import wsgi
from heat.rpc import software as rpc

Json = dict[str, Any]

# Time for a displaced agent to be refused a poll, and to object.
_SECONDS_TO_OBJECT = 4
_LONGEST_OUTPUT_PAUSE = 300
# The agent waits 70 s for an answer.
_PATIENCE = 60

_TOKEN = {'type': 'string', 'pattern': r'^[0-9a-f]{64}\Z',
          'description': _('64 hexadecimal digits')}
_FLAG = {'type': 'boolean', 'description': _('true or false')}
_TEXT = {'type': 'string', 'maxLength': 255,
         'description': _('text of at most 255 characters')}


def _read(req: wsgi.Request, **wanted: Json) -> Json:
    """Return these fields. A later agent may send more."""
    body = fields.check(signal_body.details(bodies.receive(req).reading()),
                        {'properties': wanted, 'required': list(wanted)})
    return {name: body[name] for name in wanted}


def _url(req: wsgi.Request, entity_id: str) -> rpc.PollUrl:
    return entity_id, routes.proof(req.environ)['token']


def _call(req: wsgi.Request, method: str, entity_id: str,
          **arguments: object) -> Any:
    return rpc.call_insistently(routes.nobody(req), method, 3, _PATIENCE,
                                url=_url(req, entity_id), **arguments)


def _answer(body: Json) -> webob.Response:
    return webob.Response(json=body, cache_control='no-store')


def _download(req: wsgi.Request) -> webob.Response:
    return webob.Response(agent_delivery.bundle(), cache_control='no-cache',
                          content_type='application/zip')


def _script(req: wsgi.Request) -> webob.Response:
    return webob.Response(text=agent_delivery.SCRIPT, cache_control='no-cache',
                          content_type='text/plain')


def _greet(req: wsgi.Request, entity_id: str) -> webob.Response:
    hello = _read(req, key=_TOKEN, session=_TOKEN, was_serving=_FLAG,
                  version=_TEXT, hostname=_TEXT)
    for name in ('key', 'session'):
        hello[name] = capability.digest(hello[name])
    since = _call(req, 'greet_agent', entity_id, hello=hello)
    wait = 2 * pauses.POLLS.pause(time.monotonic()) + _SECONDS_TO_OBJECT
    return _answer({'wait': 0 if since is None
                    else min(max(wait - since, 0), wait)})


def _register(req: wsgi.Request, token_id: str) -> webob.Response:
    given = _read(req, machine=_TOKEN,
                  name=schemas.CREATE_SERVER['properties']['name'])
    # Of two tries, the slower would void the URL that the other returned.
    return _answer({'poll_url': rpc.call(
        routes.nobody(req), 'use_enrolment_token', url=_url(req, token_id),
        name=given['name'], machine=capability.digest(given['machine']))})


def _claim(req: wsgi.Request, entity_id: str, run_id: str) -> webob.Response:
    return _answer(_call(req, 'claim_run', entity_id, run_id=run_id, **_read(
        req, takes_over=_FLAG, claim={
            'type': 'string', 'pattern': r'^[0-9a-f]{32}\Z',
            'description': _('32 hexadecimal digits')})))


def _result(req: wsgi.Request, entity_id: str, run_id: str) -> webob.Response:
    _call(req, 'take_result', entity_id, run_id=run_id, **_read(
        req, outputs=fields.MAP,
        interruption={**_TEXT, 'type': ['string', 'null']}))
    return _answer({})


class _Output:
    """Takes one report at a time, and rests for longer than that took.

    The others are turned away, which loses nothing: the next has it all.
    """

    _REST = 4

    def __init__(self) -> None:
        self._turns = pauses.Turns(5)
        self._lock = threading.Lock()
        self._rests_until = 0.0

    def __call__(self, req: wsgi.Request, entity_id: str,
                 run_id: str) -> webob.Response:
        url, began = _url(req, entity_id), time.monotonic()
        given = _read(req, outputs=fields.MAP)
        is_taken, pause = False, pauses.POLLS.pause(began)
        # A stranger can take neither the time nor a turn.
        if routes.polls_of_this_process().is_valid(url):
            pause = self._turns.take(url, began, _LONGEST_OUTPUT_PAUSE)
            is_taken = (began >= self._rests_until
                        and self._lock.acquire(blocking=False))
        if is_taken:
            try:
                _call(req, 'take_output', entity_id, run_id=run_id, **given)
            finally:
                now = time.monotonic()
                self._rests_until = now + min(self._REST * (now - began), 10)
                self._lock.release()
        response = _answer({'is_taken': is_taken})
        response.headers[pauses.HEADER] = f'{pause:.2f}'
        return response


_AGENT = f'/server_agents/{routes.ID}'
_RUN = f'{_AGENT}/runs/{routes.ID}'
ROUTES = (
    routes.Route(f'/{agent_delivery.FILE}', ('GET', 'HEAD'), _download),
    # A client's endpoint ends in its project.
    routes.Route(f'(?:/[^/]+)?/{agent_delivery.SCRIPT_FILE}', ('GET', 'HEAD'),
                 _script),
    routes.Route(f'/enrolment_tokens/{routes.ID}', ('POST',), _register),
    routes.Route(_AGENT, ('POST',), _greet),
    routes.Route(f'{_RUN}/claim', ('POST',), _claim),
    routes.Route(f'{_RUN}/output', ('POST',), _Output()),
    routes.Route(f'{_RUN}/result', ('POST',), _result),
)
