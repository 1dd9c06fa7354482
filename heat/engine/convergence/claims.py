# SPDX-License-Identifier: Apache-2.0

"""Which engine has each node of a traversal.

A claim is kept in the node's sync point, so it goes when the traversal does.
"""

from collections import abc
import dataclasses
import enum
import typing

from heat.common import context
from heat.db import api as db_api
from heat.db.software import recoveries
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


Change = abc.Callable[[Claim], Claim]


@db_api.retry_on_deadlock
@db_api.context_manager.writer
def edit_all(cnxt: context.RequestContext, changes: abc.Mapping[Key, Change]
             ) -> dict[Key, tuple[Claim, Claim]]:
    """Change claims that differ only in their entities, all at once.

    Return each as it was and as it is, and none if the traversal is over.
    """
    keys = {str(key.entity_id): key for key in changes}
    _entity_id, traversal, is_update = next(iter(changes))
    edited = {}
    for point in recoveries.locked_points(cnxt, traversal, is_update, keys):
        key, before = keys[point.entity_id], read(point.extra_data) or Claim()
        edited[key] = before, changes[key](before)
        if edited[key][1] != before:
            point.extra_data = _with(edited[key][1], point.extra_data)
            point.atomic_key += 1
    return edited


@db_api.retry_on_db_error
def edit(cnxt: context.RequestContext, key: Key,
         change: Change) -> tuple[Claim, Claim] | None:
    edited: tuple[Claim, Claim] | None = edit_all(cnxt, {key: change}).get(key)
    return edited
