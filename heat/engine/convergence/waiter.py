# SPDX-License-Identifier: Apache-2.0

"""A resource whose actions mostly wait, and make way for a newer update."""

from collections import abc
import contextlib
import functools
import hashlib
import json
import typing

from oslo_log import log as logging

from heat.common import exception
from heat.common import outages
from heat.db.software import waits as db_waits
from heat.engine import check_resource
from heat.engine.convergence import wake_ups
from heat.engine import resource
from heat.engine import rsrc_defn
from heat.objects import resource as resource_objects

if typing.TYPE_CHECKING:
    from heat.engine import stack as parser

LOG = logging.getLogger(__name__)

Definition = rsrc_defn.ResourceDefinition
Task = abc.Generator[int | None, None, None]

# A step's note of what the handler returned.
COOKIE = 'cookie'
_DELETION = 'deletion'


class Superseded(check_resource.CancelOperation):
    def __str__(self) -> str:
        return 'a newer update has taken over'


def digest(value: object) -> str:
    text = json.dumps(value, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()


class Waiter(resource.Resource):
    """Its checks call step.rest() when there is nothing else to do."""

    resumable = True
    # The actions in which a newer update may take over.
    yielding_actions: tuple[str, ...] = ('CREATE', 'UPDATE', 'DELETE',
                                         'SUSPEND', 'RESUME')

    # What is ending its wait, while its handler of a cancel is called.
    aborted_by: BaseException | None = None
    _wanted: abc.Callable[[], str] | None = None
    # The row's atomic_key, if it was loaded with no action under way.
    _idle_key: int | None = None

    @property
    def superseded(self) -> bool:
        return isinstance(self.aborted_by, Superseded)

    def _intent(self, definition: Definition) -> object:
        """Return all that would make an update of this worth interrupting."""
        return [definition.resource_type,
                definition.freeze().render_hot().get('properties')]

    # The waiter's side

    def _call_handler(self, action: str, handler: abc.Callable[..., object],
                      args: abc.Sequence[typing.Any]) -> object:
        """Call a handler only once, if what it returns can be stored."""
        step = self.step
        if step.has_rested and COOKIE in step.claim.notes:
            if action == self.UPDATE:
                self.take_properties(args[0])
            return step.recall(COOKIE)
        if step.can_rest:
            step.listen(self, step.subject or self.name)
            step.intent = step.intent or self._intent_of_action(action, args)
        cookie = handler(*args)
        with contextlib.suppress(TypeError):
            if json.loads(json.dumps(cookie)) == cookie:
                step.remember(COOKIE, cookie)
        return cookie

    def _intent_of_action(self, action: str,
                          args: abc.Sequence[Definition]) -> str | None:
        if action not in self.yielding_actions:
            return None
        if action in (self.CREATE, self.UPDATE):
            return digest(self._intent(args[0] if args else self.t))
        return _DELETION if action == self.DELETE else action

    def take_properties(self, definition: Definition) -> None:
        """Do as a handler of an update does first."""
        self.properties = definition.properties(
            self.properties_schema,  # type: ignore[attr-defined]
            self.context)

    # Any other traversal's side

    def _load_data(self, row: resource_objects.Resource) -> None:
        super()._load_data(row)
        self._idle_key = (None if self.status == self.IN_PROGRESS
                          else self.atomic_key)

    def _store_with_lock(self, values: dict[str, object], lock: int) -> None:
        """Take no resource that rests in an action, although it is free."""
        if (lock != self.LOCK_RELEASE and self.atomic_key != self._idle_key
                and self.is_resting()):
            raise exception.UpdateInProgress(self.name)
        super()._store_with_lock(values, lock)

    def _requested_intent(self, definition: Definition) -> object:
        return self._intent(definition)

    def update_convergence(self, template_id: int, new_requires: set[int],
                           engine_id: str, timeout: float,
                           new_stack: 'parser.Stack',
                           progress_callback: abc.Callable[[], None] | None
                           = None) -> None:
        self._queue_if_busy(lambda: digest(self._requested_intent(
            new_stack.defn.resource_definition(self.name))))
        super().update_convergence(template_id, new_requires, engine_id,
                                   timeout, new_stack, progress_callback)

    def delete_convergence(self, template_id: int, *args: object) -> None:
        if self.current_template_id != template_id:
            self._queue_if_busy(lambda: _DELETION)
        super().delete_convergence(template_id, *args)

    def _queue_if_busy(self, intent: abc.Callable[[], str]) -> None:
        self._wanted = intent  # it may yet be busy a moment from now
        # Heat's own retries could get the lock along with a stale resource.
        # The waiter triggers this traversal again when it has finished.
        if self.status == self.IN_PROGRESS and not self.step.resumed and (
                resource_objects.Resource.get_obj(
                    self.context, self.id, fields=('engine_id',)).engine_id
                or self.is_resting()):
            raise exception.UpdateInProgress(self.name)

    def is_resting(self) -> bool:
        return bool(db_waits.rests_in_action(self.context, self.id))

    def handle_preempt(self) -> None:
        if self._wanted is not None and self.id is not None:
            wake_ups.supersede(self.context, self.stack.id, self.id,
                               self._wanted())


def patient(check: abc.Callable[..., object]) -> abc.Callable[..., object]:
    """For a check that can be repeated: in an outage, go on waiting."""
    @functools.wraps(check)
    def wrapper(waiter: Waiter, *args: object, **kwargs: object) -> object:
        try:
            return check(waiter, *args, **kwargs)
        except Exception as error:
            if not outages.caused(error):
                raise
            LOG.debug('%s goes on waiting through an outage', waiter)
            return False

    return wrapper
