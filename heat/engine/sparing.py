# SPDX-License-Identifier: Apache-2.0

"""Keeping the cost of one resource apart from the size of its stack."""

import collections
import threading
from typing import Any

# Enough for the stacks that an engine is starting resources of at one time.
_MOST_SHARED = 32

_shared: collections.OrderedDict[object, Any] = collections.OrderedDict()
_lock = threading.Lock()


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
