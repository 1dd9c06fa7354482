# SPDX-License-Identifier: Apache-2.0

"""What a handle stores about its signals, beyond what was sent.

Heat takes every key of a handle's metadata for a signal, but ignores keys
within one. So each signal carries its own receipt, which the API leaves out.
"""

from collections import abc
import datetime
import json
from typing import Any
from typing import TYPE_CHECKING
from typing import TypeAlias

from oslo_utils import timeutils

from heat.db import resource_metadata
from heat.db.software import resources as db_resources
from heat.engine.wait_conditions import roll_call

if TYPE_CHECKING:
    from heat.engine.resources.aws.cfn import wait_condition_handle as aws
    from heat.engine.resources.openstack.heat import wait_condition_handle

Handle: TypeAlias = ('wait_condition_handle.HeatWaitConditionHandle'
                     ' | aws.WaitConditionHandle')

Metadata = dict[str, Any]

# {"version": 1}, with those of these fields of a Signal that are set.
_RECEIPT = 'receipt'
_FIELDS = ('at', 'anonymous', 'name', 'of_resource', 'absent')

# Resource data of a handle whose conditions all have members: {"version": 1}
_FOLLOWED = 'followed'


def seconds(time: datetime.datetime) -> float:
    return time.replace(tzinfo=datetime.timezone.utc).timestamp()


def receipt(handle: Handle, details: Metadata | None) -> Metadata:
    """Make the addition to a signal that has just arrived."""
    return _receipt(at=seconds(timeutils.utcnow()),
                    anonymous=(details or {}).get(handle.UNIQUE_ID) is None)


def _receipt(**fields: object) -> Metadata:
    return {_RECEIPT: {'version': 1, **{
        name: value for name, value in fields.items() if value}}}


def without_receipts(metadata: Metadata | None) -> Metadata | None:
    return metadata and {
        key: ({k: v for k, v in entry.items() if k != _RECEIPT}
              if isinstance(entry, dict) else entry)
        for key, entry in metadata.items()}


def read(handle: Handle) -> roll_call.Signals:
    return _decode(handle,
                   resource_metadata.get(handle.context, handle.id) or {})


def revise(handle: Handle, change: abc.Callable[[roll_call.Signals],
                                                roll_call.Signals]) -> None:
    """Change the signals, while no other can arrive."""
    def merge(_unused: None, metadata: Metadata) -> Metadata:
        return _encode(handle, change(_decode(handle, metadata)))
    resource_metadata.exclusively(
        handle.context, handle.id,
        lambda: handle.metadata_set(None, merge_metadata=merge))


def _decode(handle: Handle, metadata: Metadata) -> roll_call.Signals:
    return {key: roll_call.Signal(
        entry[handle.STATUS] == handle.STATUS_SUCCESS,
        entry[handle.REASON], entry[handle.DATA],
        **{name: value for name, value in entry.get(_RECEIPT, {}).items()
           if name in _FIELDS}) for key, entry in metadata.items()}


def _encode(handle: Handle, signals: roll_call.Signals) -> Metadata:
    return {key: {
        handle.STATUS: (handle.STATUS_SUCCESS if signal.succeeded
                        else handle.STATUS_FAILURE),
        handle.REASON: signal.reason, handle.DATA: signal.data,
        **_receipt(**{name: getattr(signal, name) for name in _FIELDS}),
    } for key, signal in signals.items()}


class StackResources:
    """The resources in the handle's tree of stacks, by their references."""

    def __init__(self, handle: Handle) -> None:
        self._created = db_resources.births(
            handle.context,
            handle.root_stack_id or handle.stack.root_stack_id())

    def created_at(self, reference: str) -> float:
        """Return when that resource was made, or 0 if there is none."""
        if reference.startswith('arn:openstack:heat:'):
            reference = reference.rpartition('/')[2]
        created = self._created.get(reference)
        return seconds(created) if created else 0

    def exists(self, reference: str) -> bool:
        return bool(self.created_at(reference))


def set_followed(handle: Handle, followed: bool) -> None:
    if followed and _FOLLOWED not in handle.data():
        handle.data_set(_FOLLOWED, json.dumps({'version': 1}))
    elif not followed and _FOLLOWED in handle.data():
        handle.data_delete(_FOLLOWED)


def tidied(handle: Handle, metadata: Metadata) -> Metadata:
    """Forget deleted members between updates, for a group that scales."""
    if (handle.stack.status == handle.stack.IN_PROGRESS
            or _FOLLOWED not in handle.data()):
        return metadata
    return _encode(handle, roll_call.without_deleted(
        _decode(handle, metadata), StackResources(handle).exists))
