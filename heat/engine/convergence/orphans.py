# SPDX-License-Identifier: Apache-2.0

"""Finding the work of a traversal that no engine has, from its sync points."""

from collections import abc
import dataclasses
import typing

from heat.common import context
from heat.common import exception
from heat.db import models
from heat.db.software import recoveries
from heat.engine.convergence import claims
from heat.engine import stack as parser
from heat.engine import sync_point
from heat.objects import stack as stack_objects

Node = parser.ConvergenceNode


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
    # Its wait will send it, or an earlier traversal's will when it ends.
    if row.rests and not claim.engine:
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


class Traversal:
    def __init__(self, cnxt: context.RequestContext, stack_id: str,
                 traversal_id: str) -> None:
        # These are read first, so that nothing else is older than they are.
        self._points = {
            (point.entity_id, point.is_update): point for point in
            recoveries.sync_points(cnxt, stack_id, traversal_id)}
        self.rows: dict[int, recoveries.Resource] = recoveries.resources(
            cnxt, stack_id)
        row = stack_objects.Stack.get_by_id(cnxt, stack_id, eager_load=False)
        if not row or row.current_traversal != traversal_id:
            raise exception.NotFound()
        self._template_id = row.raw_template_id
        self.stack = parser.Stack.load(cnxt, stack=row, load_template=False)
        self._reports = {
            key: set(sync_point.deserialize_input_data(point.input_data))
            for key, point in self._points.items()}

    @property
    def start(self) -> claims.Claim | None:
        """Return the claim on its start. An older Heat makes none."""
        point = self._points.get((self.stack.id, False))
        return claims.read(point.extra_data) if point else None

    @property
    def has_graph(self) -> bool:
        # The stack's own sync point is made last.
        return (self.stack.id, True) in self._points

    def pending(self) -> abc.Iterator[Node]:
        """List the nodes that are ready, and have not told all who wait."""
        graph = self.stack.convergence_dependencies.graph()
        finished = self._reports[self.stack.id, True]
        for node, links in graph.items():
            # A batch reports the clean-up for a resource that has none to do.
            if node.is_update and Node(node.rsrc_id, False) in finished:
                continue
            waiting = ([self._key(later) for later in links.required_by()]
                       or [(self.stack.id, True)])
            if (set(links) <= self._reports[self._key(node)]
                    and any(node not in self._reports[key]
                            for key in waiting)):
                yield node

    def claim(self, node: Node) -> claims.Claim:
        return claims.read(self._point(node).extra_data) or claims.Claim()

    def rests(self, node: Node) -> bool:
        return self._row(node).rests

    def examine(self, node: Node,
                gone: abc.Container[str]) -> Orphan | None:
        return examine(
            self.claim(node), self._row(node), node.is_update,
            self._template_id, self.stack.action == self.stack.CREATE, gone)

    def message(self, node: Node) -> dict[str, typing.Any]:
        """Return what the node was sent with when it became ready."""
        point, start = self._point(node), self.start
        extra = sync_point.deserialize_extra_data(point.extra_data or {})
        return {'data': point.input_data, 'is_update': node.is_update,
                'skip_propagate': extra.get('skip_propagate', False),
                'accumulated_failures': extra.get('resource_failures') or None,
                **(start.notes if start else {})}

    def _row(self, node: Node) -> recoveries.Resource:
        """Return the node's resource, or the replacement made for it."""
        row = self.rows[node.rsrc_id]
        newer = self.rows.get(row.replaced_by or 0)
        # Each resource that is older than the traversal has a clean-up node.
        if (node.is_update and newer
                and newer.current_template_id == self._template_id
                and self._key(Node(newer.id, False)) not in self._points):
            return newer
        return row

    def _point(self, node: Node) -> models.SyncPoint:
        return self._points[self._key(node)]

    @staticmethod
    def _key(node: Node) -> tuple[str, bool]:
        return str(node.rsrc_id), node.is_update
