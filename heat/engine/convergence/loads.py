# SPDX-License-Identifier: Apache-2.0

"""Keeping the cost of one resource apart from the size of its stack."""

from collections import abc
import copy
import dataclasses
import functools
import typing

from heat.common import context
from heat.engine import dependencies
from heat.engine import template
from heat.objects import raw_template
from heat.objects import resource as resource_objects
from heat.objects import stack as stack_objects

if typing.TYPE_CHECKING:  # they import this module
    from heat.engine import rsrc_defn
    from heat.engine import stack as parser
    from heat.engine import stk_defn

# Enough for the stacks that an engine is starting resources of at one time.
_MOST_TRAVERSALS = 32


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
    """Reads a traversal's graph and templates once for all of its steps.

    The resources that one loader loads also share their stack.
    """

    def __init__(self, cnxt: context.RequestContext, traversal: str | None,
                 as_it_was: abc.Mapping[str, object] | None = None) -> None:
        """`as_it_was` has the stack's fields, should the traversal be over."""
        self._cnxt, self._traversal = cnxt, traversal
        self._as_it_was = as_it_was
        self._shared = _Shared()
        self._resources: dict[int, resource_objects.Resource] = {}
        self._templates: dict[int, template.Template] = {}
        self._row: stack_objects.Stack | None = None
        self.stack: parser.Stack | None = None
        self.is_over = False

    def read_ahead(self, resource_ids: list[int]) -> None:
        self._resources = resource_objects.Resource.get_all_by_id(
            self._cnxt, resource_ids)

    def resource_row(self, resource_id: int) -> resource_objects.Resource:
        return (self._resources.get(resource_id)
                or resource_objects.Resource.get_obj(self._cnxt, resource_id))

    def stack_row(self, stack_id: str) -> stack_objects.Stack | None:
        """Return None for a stack in another traversal. Read that whole."""
        if self._row or not self._traversal:
            return self._row
        shared = _shared_by(stack_id, self._traversal)
        edges = shared.edges
        row = stack_objects.Stack.get_by_id(
            self._cnxt, stack_id, show_deleted=True, eager_load=False,
            with_graph=edges is None)
        if not (row and row.convergence):
            return None
        self.is_over = row.current_traversal != self._traversal
        if not self.is_over:
            self._shared = shared
            shared.edges = row.current_deps = edges or row.current_deps
        elif self._as_it_was:
            row.update({**self._as_it_was, 'current_deps': {'edges': []}})
        else:
            return None
        row.raw_template = self._raw_template(row.raw_template_id)
        self._row = row
        return row

    def share(self, stack: 'parser.Stack') -> None:
        self.stack = stack
        if self._shared.graph:
            stack.convergence_dependencies = self._shared.graph
        elif self._shared.edges:
            self._shared.graph = stack.convergence_dependencies

    def template(self, template_id: int) -> template.Template:
        if template_id not in self._templates:
            self._templates[template_id] = template.Template.load(
                self._cnxt, template_id,
                self._row and self._raw_template(template_id))
        return self._templates[template_id]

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
