# SPDX-License-Identifier: Apache-2.0

"""Takes a signal's body off the wire, within the size limit."""

from collections import abc
import dataclasses
from typing import BinaryIO

from oslo_config import cfg
from oslo_serialization import jsonutils
import webob.exc

from heat.common.i18n import _
from heat.common import signal_body
from heat.common import wsgi
from heat.rpc import software as rpc

_KEY = 'heat.signal_body'
_CHUNK = 64 * 1024
# Closing a socket with data unread can cost the client our answer.
_DISCARD_LIMIT = 16 * 1024 * 1024


@dataclasses.dataclass(frozen=True)
class Received:
    body: bytes = b''
    refusal: signal_body.Reading | None = None

    def reading(self) -> signal_body.Reading:
        return self.refusal or signal_body.read(self.body)


def receive(req: wsgi.Request) -> Received:
    """Read the body once. The request is left holding what was kept of it."""
    if _KEY not in req.environ:
        received = req.environ[_KEY] = _receive(req)
        req.body = received.body
        req.headers.pop('Transfer-Encoding', None)
    return req.environ[_KEY]  # type: ignore[no-any-return]


def _receive(req: wsgi.Request) -> Received:
    limit = cfg.CONF.max_json_body_size
    length = req.content_length
    if 'Transfer-Encoding' in req.headers:
        if not (req.environ.get('wsgi.input_terminated') or length):
            return Received(refusal=signal_body.unreadable(
                _('this web server needs a Content-Length')))
        length = length or None
    elif length is None and not req.environ.get('wsgi.input_terminated'):
        length = 0

    kept, size = [], 0
    try:
        for chunk in _chunks(req.body_file_raw, length, limit):
            size += len(chunk)
            if size <= limit:
                kept.append(chunk)
    except (OSError, ValueError):
        length = size + 1  # the client went away, or broke its chunking
    if max(size, length or 0) > limit:
        return Received(refusal=signal_body.too_large(limit))
    if size < (length or 0):
        return Received(refusal=signal_body.unreadable(
            _('the body was cut short')))
    return Received(b''.join(kept))


def _chunks(stream: BinaryIO, length: int | None,
            limit: int) -> abc.Iterator[bytes]:
    left = limit + _DISCARD_LIMIT if length is None else length
    if left > limit + _DISCARD_LIMIT:
        return
    while left > 0 and (chunk := stream.read(min(left, _CHUNK))):
        left -= len(chunk)
        yield chunk


def keep_from_form_parsing(req: wsgi.Request) -> None:
    """Get to the body before authentication can take it for a form."""
    body = receive(req).body
    # These keep the meaning that Heat's deserializer gives them.
    if not req.content_type:
        req.content_type = 'text/plain'
    elif _is_form(req) and b'Signature=' not in body:
        req.content_type = 'application/octet-stream'


def _is_form(req: wsgi.Request) -> bool:
    # Signature version 4 signs the label, and webob reads such a form safely.
    return 'Authorization' not in req.headers and req.content_type in (
        'application/x-www-form-urlencoded', 'multipart/form-data')


class DeploymentDeserializer(wsgi.JSONRequestDeserializer):
    def signal(self, req: wsgi.Request) -> dict[str, signal_body.Reading]:
        return {'reading': receive(req).reading()}


class ResourceDeserializer(wsgi.JSONRequestDeserializer):
    """Reads a signal to a resource whose type is not known yet."""

    def signal(self, req: wsgi.Request) -> dict[str, object]:
        received = receive(req)
        strict = received.reading()
        lenient = received.refusal or self._as_always(req)
        if 'details' in strict and strict == lenient:
            return {'body': strict['details']}
        return {'body': rpc.TwoReadings(strict, lenient)}

    update_waitcondition = signal

    def _as_always(self, req: wsgi.Request) -> signal_body.Reading:
        try:
            return {'details':
                    jsonutils.to_primitive(self.default(req).get('body'))}
        except webob.exc.HTTPBadRequest as error:
            return signal_body.unreadable(error)
