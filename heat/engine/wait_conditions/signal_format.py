# SPDX-License-Identifier: Apache-2.0

"""Checking what was sent to a wait handle, and saying what is wrong."""

from collections import abc
import itertools
import json
from typing import Any
from typing import TYPE_CHECKING
from typing import TypeAlias

from heat.common.i18n import _

if TYPE_CHECKING:
    from heat.engine.resources.aws.cfn import wait_condition_handle as aws
    from heat.engine.resources.openstack.heat import wait_condition_handle

_Handle: TypeAlias = ('wait_condition_handle.HeatWaitConditionHandle'
                      ' | aws.WaitConditionHandle')


def as_map(details: object) -> dict[str, Any]:
    if not isinstance(details, abc.Mapping):
        raise ValueError(_('the body must be a JSON object'))
    return dict(details)


def checked(details: object, handle: _Handle) -> dict[str, Any]:
    """Return the signal as that kind of handle stores it."""
    signal = as_map(details)
    keys = handle.METADATA_KEYS
    # To skip a misspelt status would turn a failure into the default success.
    for key in signal:
        if key not in keys:
            raise ValueError(_('the key %(key)s is not one of %(keys)s')
                             % {'key': _shown(key), 'keys': ', '.join(keys)})
    for key in keys:
        if key not in signal:
            raise ValueError(_('the key %s is missing') % _shown(key))
    status = str(signal[handle.STATUS]).upper()
    if status not in handle.WAIT_STATUSES:
        raise ValueError(_('the status %s is neither SUCCESS nor FAILURE')
                         % _shown(signal[handle.STATUS]))
    return {**signal, handle.STATUS: status}


def unused_number(ids: abc.Collection[str]) -> int:
    """Choose the id of a signal that came without one."""
    return next(number for number in itertools.count(len(ids) + 1)
                if str(number) not in ids)


def _shown(value: object) -> str:
    return json.dumps(value)[:80]
