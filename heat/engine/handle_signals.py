# SPDX-License-Identifier: Apache-2.0

"""Storing a wait handle's signal, and telling those who depend on it."""

from typing import Any

from heat.common import exception
from heat.common.i18n import _
from heat.common import signal_body
from heat.db import resource_metadata
from heat.engine.deployments import outcome
from heat.engine import function
from heat.engine import stack as parser
from heat.engine import stk_defn
from heat.engine import wake_ups


def receive(engine: Any, handle: Any, reading: signal_body.Reading,
            refresh_now: bool = False) -> None:
    details = signal_body.details(reading)
    handle._signal_check_action()
    cnxt, stack = handle.context, handle.stack
    try:
        summary = resource_metadata.exclusively(
            cnxt, handle.id, lambda: handle.handle_signal(details))
    except ValueError as error:
        raise exception.SignalUnreadable(reason=error) from None
    if summary is None:
        raise exception.SignalUnreadable(reason=_('the body is empty'))
    wake_ups.send(cnxt, stack.id)
    handle._add_event('SIGNAL', handle.status,
                      outcome.plain(f'Signal: {summary}'))

    if not _has_metadata(stack.t):
        return
    if refresh_now:
        _refresh_metadata(cnxt, stack.id, handle.name)
    else:
        engine.thread_group_mgr.start(stack.id, _refresh_metadata, cnxt,
                                      stack.id, handle.name)


def _has_metadata(template: Any) -> bool:
    return any(snippet.get(template.RES_METADATA)
               for snippet in template[template.RESOURCES].values())


def _refresh_metadata(cnxt: Any, stack_id: str, handle_name: str) -> None:
    """Resolve metadata again, since it may show a condition's data."""
    # The sender may not be allowed to read what the metadata refers to.
    stack = parser.Stack.load(cnxt, stack_id, use_stored_context=True)
    referenced = {proxy.name for resource in stack.values()
                  for proxy in function.dependencies(resource.t._metadata)}
    for resource in stack._explicit_dependencies():
        if resource.action == resource.INIT:
            continue
        if resource.t._metadata and resource.name != handle_name:
            resource.metadata_update()
        if resource.name in referenced:
            stk_defn.update_resource_data(stack.defn, resource.name,
                                          resource.node_data())
