# SPDX-License-Identifier: Apache-2.0

"""A waiter that makes way for a newer update which wants something else."""

from collections import abc
import hashlib
import json
from typing import Any
from typing import TYPE_CHECKING

from heat.common import exception
from heat.engine import check_resource
from heat.engine import rsrc_defn
from heat.engine.waiting import waiter
from heat.engine.waiting import wake_ups
from heat.objects import resource as resource_objects
from heat.objects import stack as stack_objects

if TYPE_CHECKING:
    from heat.engine import stack as parser

Definition = rsrc_defn.ResourceDefinition

# Resource data, which can be written while another engine has the lock:
# {"version": 1, "traversal": ID, "intent": DIGEST}
_REQUEST = 'takeover'
_DELETION = 'deletion'


class Superseded(check_resource.CancelOperation):
    def __str__(self) -> str:
        return 'a newer update has taken over'


def digest(value: object) -> str:
    text = json.dumps(value, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()


class Yielding(waiter.Waiter):
    """Its check must call _worth_checking(), which is where it lets go."""

    superseded = False
    _doing: str | None = None
    _wanted: abc.Callable[[], str] | None = None

    def _intent(self, definition: Definition) -> object:
        """Return all that would make an update of this worth interrupting."""
        return [definition.resource_type,
                definition.freeze().render_hot().get('properties')]

    # The newer traversal's side

    def _requested_intent(self, definition: Definition) -> object:
        return self._intent(definition)

    def update_convergence(self, template_id: int, new_requires: set[int],
                           engine_id: str, timeout: float,
                           new_stack: 'parser.Stack',
                           progress_callback: abc.Callable[[], None] | None
                           = None) -> None:
        self._queue_if_locked(lambda: digest(self._requested_intent(
            new_stack.defn.resource_definition(self.name))))
        super().update_convergence(template_id, new_requires, engine_id,
                                   timeout, new_stack, progress_callback)

    def delete_convergence(self, template_id: int, *args: object) -> None:
        if self.current_template_id != template_id:
            self._queue_if_locked(lambda: _DELETION)
        super().delete_convergence(template_id, *args)

    def _is_locked(self) -> bool:
        if self.step.resumed:
            return False  # the lock has been left for this very action
        return self.status == self.IN_PROGRESS and bool(
            resource_objects.Resource.get_obj(
                self.context, self.id, fields=('engine_id',)).engine_id)

    def _queue_if_locked(self, intent: abc.Callable[[], str]) -> None:
        self._wanted = intent  # it may yet be locked a moment from now
        # Heat's own retries could get the lock along with a stale resource.
        # The waiter triggers this traversal again when it has finished.
        if self._is_locked():
            raise exception.UpdateInProgress(self.name)

    def handle_preempt(self) -> None:
        if self._wanted is not None:
            self.data_set(_REQUEST, json.dumps({
                'version': 1, 'traversal': self.stack.current_traversal,
                'intent': self._wanted()}))
            wake_ups.send(self.context, self.stack.id, self.name)

    # The waiter's side

    def action_handler_task(self, action: str,
                            args: abc.Sequence[Any] | None = None,
                            action_prefix: str | None = None) -> waiter.Task:
        if self.stack.convergence and action in (self.CREATE, self.UPDATE):
            self._doing = digest(self._intent(args[0] if args else self.t))
        elif action == self.DELETE:
            self._doing = _DELETION
        yield from super().action_handler_task(action, args, action_prefix)

    def _worth_checking(self) -> bool:
        if not super()._worth_checking():
            return False
        if self._watch and self.stack.convergence and self._is_unwanted():
            self._make_way()
        return True

    def _make_way(self) -> None:
        self.superseded = True
        raise Superseded()

    def _is_unwanted(self) -> bool:
        self._data = None
        if (note := self.data().get(_REQUEST)) is None:
            return False
        request = json.loads(note)
        if (request['intent'] == self._doing
                or request['traversal'] == self.stack.current_traversal):
            return False
        # Notes are never removed, so this one may be from long ago.
        latest = stack_objects.Stack.get_by_id(self.context, self.stack.id,
                                               eager_load=False)
        return bool(latest.current_traversal == request['traversal'])
