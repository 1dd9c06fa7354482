# SPDX-License-Identifier: Apache-2.0

"""Fetching the signals that a wait handle was sent through Swift or Zaqar."""

import contextlib
import itertools
import json
import typing

from oslo_config import cfg
from zaqarclient.queues.v2 import queues

from heat.common import exception
from heat.common import signal_body
from heat.common import storable
from heat.db import resource_metadata
from heat.engine.clients.os import swift
from heat.objects import resource_data

if typing.TYPE_CHECKING:  # it imports this module
    from heat.engine.resources import wait_condition

_Handle: typing.TypeAlias = 'wait_condition.BaseWaitConditionHandle'

# Resource data: the times of the last versions that were taken from Swift, or
# the IDs of the last messages from Zaqar.
_TAKEN = 'swift_signals_taken'
# Far more than another condition can take while this one fetches a version.
_MOST_REMEMBERED = 500
# So that a flood of messages cannot keep a condition from its timeout.
_MOST_AT_ONCE = 1000


def take_from_swift(handle: _Handle) -> None:
    """Take each version of the handle's object once, oldest first.

    The latest version is left in Swift. To delete it would lose a signal that
    had replaced it in the meantime.
    """
    name = handle.data().get('swift_signal_object_name')
    if not name:  # nobody has been given a URL
        return
    client, container = handle.client('swift'), handle.stack.id
    ignore_not_found = handle.client_plugin('swift').ignore_not_found
    with ignore_not_found:
        # Before the listing, so that the listing has every earlier version.
        latest = _download(handle, name)
        # Swift names an earlier version with this prefix and its time.
        prefix = f'{len(name.encode()):03x}{name}/'
        for earlier in client.get_container(container, prefix=prefix)[1]:
            with ignore_not_found:
                _time, reading = _download(handle, earlier['name'])
                _take_once(handle, earlier['name'].removeprefix(prefix),
                           reading)
                client.delete_object(container, earlier['name'])
        _take_once(handle, *latest)


def take_from_zaqar(handle: _Handle, queue: queues.Queue) -> None:
    """Take each message once. It is deleted only when it has been stored."""
    for message in itertools.islice(queue.messages(echo=True).stream(),
                                    _MOST_AT_ONCE):
        # Zaqar has parsed the body, but has not held it to Heat's rules.
        _take_once(handle, message.id, signal_body.read(
            json.dumps(message.body or None).encode()))
        queue.delete_messages(message.id)


def _download(handle: _Handle,
              name: str) -> tuple[str, signal_body.Reading | None]:
    """Return a version's time, and its body unless Heat itself wrote that."""
    limit = cfg.CONF.max_json_body_size
    headers, stream = handle.client('swift').get_object(
        handle.stack.id, name, resp_chunk_size=limit + 1)
    with contextlib.closing(stream):
        body = stream.read(limit + 1)
    if body == swift.IN_PROGRESS.encode():
        return headers['x-timestamp'], None
    return headers['x-timestamp'], (
        signal_body.too_large(limit) if len(body) > limit
        else signal_body.read(body))


def _take_once(handle: _Handle, name: str,
               reading: signal_body.Reading | None) -> None:
    """Take a signal, unless this or another condition already has."""
    # Most polls find nothing new, and need no lock.
    if reading is None or name in _taken(handle):
        return

    def take() -> None:
        if name not in (taken := _taken(handle)):
            _take(handle, reading)
            handle.data_set(_TAKEN,
                            ' '.join([*taken, name][-_MOST_REMEMBERED:]))
    resource_metadata.exclusively(handle.context, handle.id, take)


def _taken(handle: _Handle) -> list[str]:
    try:
        # Not from handle.data(), which is a copy.
        return str(resource_data.ResourceData.get_val(handle, _TAKEN)).split()
    except exception.NotFound:
        return []


def _take(handle: _Handle, reading: signal_body.Reading) -> None:
    """Store a signal. Its sender has gone, so a refusal is only noted."""
    try:
        summary = handle.handle_signal(signal_body.details(reading) or {})
    except (exception.SignalRefused, ValueError) as error:
        handle.signal_refused(
            storable.text(str(reading.get('problem', error))))
    else:
        handle._add_event('SIGNAL', handle.status,
                          storable.text(f'Signal: {summary}'))
