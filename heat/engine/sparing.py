# SPDX-License-Identifier: Apache-2.0

"""Keeping the cost of one resource apart from the size of its stack."""

import collections
import gc
import threading
from typing import Any

# Enough for the stacks that an engine is starting resources of at one time.
_MOST_SHARED = 32
# More containers than loading a template and a graph of 1,000 resources makes.
_YOUNG_OBJECTS = 100000

_shared: collections.OrderedDict[object, Any] = collections.OrderedDict()
_lock = threading.Lock()


def collect_garbage_seldom() -> None:
    """Let what is loaded for one resource be freed before it counts as old.

    Otherwise every few loads set off a collection of the whole heap.
    """
    gc.set_threshold(max(_YOUNG_OBJECTS, gc.get_threshold()[0]))


def shared(key: object, value: Any) -> Any:
    """Return an equal value that others hold too. It must not be changed."""
    with _lock:
        known = _shared.pop(key, None)
        _shared[key] = value = known if known == value else value
        if len(_shared) > _MOST_SHARED:
            _shared.popitem(last=False)
    return value


def spare(stack: Any, definition: Any) -> None:
    """Prepare a stack, and a definition of it, for work on one resource."""
    definition.single_definitions = {}
    if stack.convergence:
        template = definition.t
        template.t = shared(('template', template.id), template.t)
        stack.current_deps = shared(('graph', stack.id), stack.current_deps)


def single_definition(definition: Any, name: str) -> Any:
    if name not in definition.single_definitions:
        whole = definition.t
        snippet = (whole.t.get(whole.RESOURCES) or {})[name]
        part = type(whole)({**whole.t, whole.RESOURCES: {name: snippet}},
                           env=whole.env)
        definition.single_definitions.update(
            part.resource_definitions(definition))
    return definition.single_definitions[name]
