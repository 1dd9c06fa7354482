# SPDX-License-Identifier: Apache-2.0

"""Storing a wait handle's signal, and telling those who depend on it."""

from typing import TYPE_CHECKING
from typing import TypeAlias

from heat.common import context
from heat.common import exception
from heat.common.i18n import _
from heat.common import signal_body
from heat.common import storable
from heat.db import resource_metadata
from heat.engine.convergence import wake_ups
from heat.engine import function
from heat.engine import hidden_values
from heat.engine import stack as parser
from heat.engine import stk_defn

if TYPE_CHECKING:
    from heat.engine.resources import wait_condition
    from heat.engine import service

_Handle: TypeAlias = 'wait_condition.BaseWaitConditionHandle'

_REFRESH_ATTEMPTS = 5


def receive(engine: 'service.EngineService', handle: _Handle,
            reading: signal_body.Reading, refresh_now: bool = False) -> None:
    try:
        summary = _store(handle, reading)
    except exception.SignalRefused as refusal:
        handle.signal_refused(storable.text(str(refusal.kwargs['reason'])))
        wake_ups.wake(handle.context, handle.stack.id, handle.name)
        raise
    cnxt, stack = handle.context, handle.stack
    wake_ups.send(cnxt, stack.id)
    handle._add_event('SIGNAL', handle.status, storable.text(
        hidden_values.mask_reason(stack, f'Signal: {summary}')))

    if not _has_metadata(stack):
        return
    assert handle.id is not None
    if refresh_now:
        _keep_metadata_fresh(cnxt, stack.id, handle.id)
    else:
        assert engine.thread_group_mgr is not None
        engine.thread_group_mgr.start(stack.id, _keep_metadata_fresh, cnxt,
                                      stack.id, handle.id)


def _store(handle: _Handle, reading: signal_body.Reading) -> str:
    details = signal_body.details(reading)
    handle._signal_check_action()

    cnxt, summary = handle.context, None
    written: dict[str, object] = {}

    def store() -> None:
        nonlocal summary, written
        # Only the commit's answer was lost. With no id, it would count twice.
        if written and written.items() <= (
                resource_metadata.get(cnxt, handle.id) or {}).items():
            return
        wake_ups.note(cnxt, [(handle.stack.id, handle.name)])
        summary = handle.handle_signal(details)
        written = resource_metadata.get(cnxt, handle.id) or {}

    try:
        resource_metadata.exclusively(cnxt, handle.id, store)
    except ValueError as error:
        raise exception.SignalUnreadable(reason=str(error)) from None
    if summary is None:
        raise exception.SignalUnreadable(reason=_('the body is empty'))
    return str(summary)


def _has_metadata(stack: parser.Stack) -> bool:
    template = stack.t
    resources = template.t.get(template.RESOURCES) or {}
    return any(snippet.get(template.RES_METADATA)
               for snippet in resources.values())


def _keep_metadata_fresh(cnxt: context.RequestContext, stack_id: str,
                         handle_id: int) -> None:
    # A slow refresh could overwrite that of a later signal, so check after.
    signals = resource_metadata.get(cnxt, handle_id)
    for _attempt in range(_REFRESH_ATTEMPTS):
        _refresh_metadata(cnxt, stack_id, handle_id)
        seen, signals = signals, resource_metadata.get(cnxt, handle_id)
        if signals == seen:
            return


def _refresh_metadata(cnxt: context.RequestContext, stack_id: str,
                      handle_id: int) -> None:
    """Resolve metadata again, since it may show a condition's data."""
    # The sender may not be allowed to read what the metadata refers to.
    stack = parser.Stack.load(cnxt, stack_id, use_stored_context=True)
    in_order = list(stack._explicit_dependencies())
    referenced: set[str] = set()
    for resource in reversed(in_order):
        snippets = [resource.t._metadata]
        if resource.name in referenced:
            snippets.append(resource.t._properties)
        referenced.update(proxy.name
                          for proxy in function.dependencies(snippets))

    for resource in in_order:
        if resource.action == resource.INIT:
            continue
        if resource.t._metadata and resource.id != handle_id:
            resource.metadata_update()
        if resource.name in referenced:
            stk_defn.update_resource_data(stack.defn, resource.name,
                                          resource.node_data())
