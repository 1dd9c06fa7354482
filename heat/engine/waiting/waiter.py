# SPDX-License-Identifier: Apache-2.0

"""A resource whose actions mostly wait for something else to happen."""

from collections import abc
import functools
import math

from oslo_config import cfg
from oslo_log import log as logging

from heat.common import outages
from heat.engine import resource
from heat.engine import scheduler
from heat.engine.waiting import watches

cfg.CONF.import_opt('wait_check_interval', 'heat.common.config')

LOG = logging.getLogger(__name__)

Task = abc.Generator[int | None, None, None]


class Waiter(resource.Resource):
    resumable = True
    _watch: watches.Watch | None = None
    # When a check is needed even if there has been no news.
    _deadline = math.inf

    def action_handler_task(self, action: str,
                            args: abc.Sequence[object] | None = None,
                            action_prefix: str | None = None) -> Task:
        subjects = (self.stack.id, self.name), (self.stack.id,
                                                watches.MESSAGES)
        with watches.Watch(subjects,
                           cfg.CONF.wait_check_interval) as self._watch:
            try:
                yield from super().action_handler_task(action, args,
                                                       action_prefix)
            finally:
                self._watch = None

    def _worth_checking(self) -> bool:
        """For a check that need only be made when there may be news."""
        if self._watch is None or not scheduler.ENABLE_SLEEP:
            return True
        return self._watch.due() and not (self._watch.is_routine
                                          and self._missed_nothing())

    def _missed_nothing(self) -> bool:
        """Tell, if that is cheaper than a check, that no news was lost."""
        return False

    @property
    def may_have_news(self) -> bool:
        """Tell if anything may have happened since the action began."""
        return (self._watch is None or not scheduler.ENABLE_SLEEP
                or self._watch.was_notified)

    def _rest(self) -> None:
        """For a check that has nothing at all to do until there is news."""
        if self._watch:
            self._watch.rest(self._deadline)


def patient(check: abc.Callable[..., object]) -> abc.Callable[..., object]:
    """For a check that can be repeated: in an outage, go on waiting."""
    @functools.wraps(check)
    def wrapper(waiter: Waiter, *args: object, **kwargs: object) -> object:
        try:
            return check(waiter, *args, **kwargs)
        except Exception as error:
            if not (waiter._watch and outages.caused(error)):
                raise
            LOG.debug('%s goes on waiting through an outage', waiter)
            waiter._watch.look_again_soon()
            return False
    return wrapper
