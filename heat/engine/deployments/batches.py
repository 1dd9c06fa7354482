# SPDX-License-Identifier: Apache-2.0

"""Choosing the members of a deployment group's next batch."""

from collections import abc
from typing import TypeVar

Definition = TypeVar('Definition')


def next_batch(current: abc.Mapping[str, Definition],
               wanted: abc.Mapping[str, Definition], restarting: abc.Set[str],
               size: int) -> dict[str, Definition]:
    """Return the group's members as they are to be after one more batch.

    Members that have failed or are still busy are restarting: they would run
    in any batch, so they are all in this one. New members come next, and then
    the rest, last first, as in a ResourceGroup.
    """
    batch = [name for name in wanted if name in restarting]
    new = [name for name in wanted if name not in current]
    changed = [name for name in reversed(list(wanted))
               if name in current and current[name] != wanted[name]]
    waiting = [name for name in new + changed if name not in restarting]
    batch += waiting[:max(size - len(batch), 0)]
    return {name: (wanted if name in batch else current)[name]
            for name in wanted if name in batch or name in current}
