# SPDX-License-Identifier: Apache-2.0

"""Keeping the cost of one resource apart from the size of its stack."""

import copy
import dataclasses
import functools
import gc
import typing

from heat.common import context
from heat.engine import dependencies
from heat.engine import template
from heat.objects import raw_template
from heat.objects import stack as stack_objects

if typing.TYPE_CHECKING:  # they import this module
    from heat.engine import rsrc_defn
    from heat.engine import stack as parser
    from heat.engine import stk_defn

# Enough for the stacks that an engine is starting resources of at one time.
_MOST_TRAVERSALS = 32
# More containers than loading a template and a graph of 1,000 resources makes.
_YOUNG_OBJECTS = 100000


def collect_garbage_seldom() -> None:
    """Let what is loaded for one resource be freed before it counts as old.

    Otherwise every few loads set off a collection of the whole heap.
    """
    gc.set_threshold(max(_YOUNG_OBJECTS, gc.get_threshold()[0]))


@dataclasses.dataclass
class _Shared:
    """What the steps of a traversal have in common. None may change it.

    All of it is stored before the first step is sent.
    """

    edges: object = None
    graph: dependencies.Dependencies | None = None
    templates: dict[int, raw_template.RawTemplate] = dataclasses.field(
        default_factory=dict)


@functools.lru_cache(_MOST_TRAVERSALS)
def _shared_by(stack_id: str, traversal: str) -> _Shared:
    return _Shared()


class Loader:
    """Reads a traversal's graph and templates once for all of its steps."""

    def __init__(self, cnxt: context.RequestContext, stack_id: str,
                 traversal: str | None) -> None:
        self._cnxt = cnxt
        self._shared = _Shared()
        # None if the stack is not in that traversal, and must be read whole.
        self.row: stack_objects.Stack | None = None
        if not traversal:
            return
        shared = _shared_by(stack_id, traversal)
        edges = shared.edges
        row = stack_objects.Stack.get_by_id(
            cnxt, stack_id, show_deleted=True, eager_load=False,
            with_graph=edges is None)
        if row and row.convergence and row.current_traversal == traversal:
            self._shared, self.row = shared, row
            shared.edges = row.current_deps = edges or row.current_deps
            row.raw_template = self._raw_template(row.raw_template_id)

    def share_graph(self, stack: 'parser.Stack') -> None:
        if self._shared.graph:
            stack.convergence_dependencies = self._shared.graph
        elif self._shared.edges:
            self._shared.graph = stack.convergence_dependencies

    def template(self, template_id: int) -> template.Template:
        loaded: template.Template = template.Template.load(
            self._cnxt, template_id,
            self.row and self._raw_template(template_id))
        return loaded

    def _raw_template(self, template_id: int) -> raw_template.RawTemplate:
        known = self._shared.templates
        if template_id not in known:
            known[template_id] = raw_template.RawTemplate.get_by_id(
                self._cnxt, template_id)
        own = raw_template.RawTemplate(self._cnxt, **known[template_id])
        own.environment = copy.deepcopy(own.environment)
        return own


def single_definition(
    definition: 'stk_defn.StackDefinition', name: str,
    parsed: dict[str, 'rsrc_defn.ResourceDefinition']
) -> 'rsrc_defn.ResourceDefinition':
    if name not in parsed:
        whole = definition.t
        snippet = (whole.t.get(whole.RESOURCES) or {})[name]
        part = type(whole)({**whole.t, whole.RESOURCES: {name: snippet}},
                           env=whole.env)
        parsed.update(part.resource_definitions(definition))
    return parsed[name]
