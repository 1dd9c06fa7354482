# SPDX-License-Identifier: Apache-2.0

"""The rules for finding work that no engine has, and for taking it up."""

from collections import abc
import dataclasses

from heat.db import recoveries
from heat.engine.recovery import claims


@dataclasses.dataclass(frozen=True)
class Orphan:
    """A node that is ready, has not finished, and is with no live engine."""

    claim: claims.Claim
    row: recoveries.Resource
    # The engine that left it, or its resource's lock, if any did.
    left_by: str | None
    entry: claims.Entry
    # Its action has failed, and the stack has not heard.
    failed: bool = False

    @property
    def may_be_queued(self) -> bool:
        """Tell if it may be on its way to an engine, which will see to it."""
        return not (self.claim.engine
                    or self.left_by and self.entry == claims.Entry.RESUME)


def examine(claim: claims.Claim, row: recoveries.Resource,
            is_update: bool, template_id: int, is_first_traversal: bool,
            gone: abc.Container[str]) -> Orphan | None:
    """Return None for a node that a live engine will see to."""
    if claim.engine and claim.engine not in gone:
        return None
    touched = (claim.resource == row.id and claim.untouched_key is not None
               and claim.untouched_key != (row.atomic_key or 0))
    if row.engine_id in gone:
        # The action is not resumed if it is an earlier traversal's.
        ours = row.status == 'IN_PROGRESS' and (touched or is_first_traversal)
        left_by = claim.engine or (None if claim.resent else row.engine_id)
        return Orphan(claim, row, left_by,
                      claims.Entry.RESUME if ours else claims.Entry.BEGIN)
    if row.engine_id:
        # It waits for an earlier traversal, which will send it when done.
        return (Orphan(claim, row, claim.engine, claims.Entry.BEGIN)
                if claim.engine else None)
    if is_update:
        acted = (row.current_template_id == template_id
                 and row.action not in ('INIT', 'DELETE'))
    else:
        acted = row.action in ('DELETE', 'SUSPEND')
    return Orphan(claim, row, claim.engine,
                  claims.Entry.PASS_ON
                  if touched and acted and row.status == 'COMPLETE'
                  else claims.Entry.BEGIN,
                  failed=touched and row.status == 'FAILED')


def next_claim(orphan: Orphan, counts: bool) -> claims.Claim:
    """Make the claim that the node's next engine is to find."""
    fresh = claims.Claim(resource=orphan.row.id, entry=orphan.entry,
                         resent=True,
                         attempts=orphan.claim.attempts + counts)
    if orphan.entry == claims.Entry.BEGIN:
        return fresh
    return dataclasses.replace(fresh, notes=orphan.claim.notes,
                               since=orphan.claim.since,
                               untouched_key=orphan.claim.untouched_key or 0)
