# SPDX-License-Identifier: Apache-2.0

"""Which engine has each node of a traversal.

A claim is kept in the node's sync point, so it goes when the traversal does.
"""

from collections import abc
import dataclasses
import enum
import typing

from heat.common import context
from heat.common import exception
from heat.engine import sync_point
from heat.objects import sync_point as sync_point_objects

# In place of an engine's ID, on a claim or a resource's lock: its holder has
# left the work unfinished.
NOBODY = 'nobody'


class Key(typing.NamedTuple):
    entity_id: int | str
    traversal: str
    is_update: bool


def start_key(stack_id: str, traversal: str) -> Key:
    """Name the work of building a traversal's graph and sending its leaves."""
    return Key(stack_id, traversal, False)


class Entry(enum.StrEnum):
    """Where the next engine takes up a node."""

    BEGIN = enum.auto()
    RESUME = enum.auto()  # the resource's action is under way
    PASS_ON = enum.auto()  # the action is over, but the graph has not heard


@dataclasses.dataclass(frozen=True)
class Claim:
    engine: str | None = None
    # Tells apart the threads of one engine.
    token: str | None = None
    # The node's own resource, or the replacement that stands in for it.
    resource: int | None = None
    # That resource's atomic_key before this traversal touched it.
    untouched_key: int | None = None
    # When it was first claimed, in ISO 8601.
    since: str | None = None
    entry: str = Entry.BEGIN
    attempts: int = 0
    # The node was sent again while it was claimed.
    sent_again: bool = False
    # The supervisor has sent it, and no engine has taken it yet.
    resent: bool = False
    # What a successor needs to know to carry on.
    notes: dict[str, typing.Any] = dataclasses.field(default_factory=dict)


def read(extra_data: dict[str, typing.Any] | None) -> Claim | None:
    stored = sync_point.deserialize_extra_data(extra_data or {}).get('claim')
    return Claim(**stored) if stored else None


def _with(claim: Claim, extra_data: dict[str, typing.Any] | None) -> object:
    return sync_point.serialize_extra_data({
        **sync_point.deserialize_extra_data(extra_data or {}),
        'claim': dataclasses.asdict(claim)})


def create(cnxt: context.RequestContext, stack_id: str, key: Key,
           claim: Claim) -> None:
    sync_point_objects.SyncPoint.create(cnxt, {
        'entity_id': key.entity_id, 'traversal_id': key.traversal,
        'is_update': key.is_update, 'stack_id': stack_id, 'atomic_key': 0,
        'input_data': {}, 'extra_data': _with(claim, None)})


def make_first(cnxt: context.RequestContext, key: Key, claim: Claim) -> bool:
    """Store a claim without reading, if nothing has touched the node yet."""
    return bool(sync_point.update_input_data(cnxt, *key, 0,
                                             extra_data=_with(claim, None)))


def edit(cnxt: context.RequestContext, key: Key,
         change: abc.Callable[[Claim], Claim]) -> tuple[Claim, Claim] | None:
    """Change a claim atomically, and return it as it was and as it is.

    Return None if the traversal is over.
    """
    while True:
        try:
            point = sync_point.get(cnxt, *key)
        except exception.EntityNotFound:
            return None
        before = read(point.extra_data) or Claim()
        after = change(before)
        if after == before or sync_point.update_input_data(
                cnxt, *key, point.atomic_key,
                extra_data=_with(after, point.extra_data)):
            return before, after
