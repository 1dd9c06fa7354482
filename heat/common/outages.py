# SPDX-License-Identifier: Apache-2.0

"""Telling an outage, which will pass, from a fault in the work itself."""

from collections import abc
import contextlib

from kombu import exceptions as kombu_errors
from oslo_db import exception as db_exception
from oslo_log import log as logging
import oslo_messaging
import sqlalchemy

from heat.common import exception
from heat.common.i18n import _

LOG = logging.getLogger(__name__)

# oslo.messaging lets kombu's error through when it opens a new connection.
_UNANSWERED = (oslo_messaging.MessagingTimeout, kombu_errors.OperationalError,
               oslo_messaging.MessageDeliveryFailure)
_OUTAGES = (db_exception.DBConnectionError, db_exception.DBDeadlock,
            sqlalchemy.exc.TimeoutError, exception.ServiceUnavailable,
            *_UNANSWERED)
# All that RPC keeps of an error's kind. SQLAlchemy shares kombu's name.
_NAMES = {each.__name__ for kind in _OUTAGES
          for each in (kind, *kind.__subclasses__())} - {'OperationalError'}


def caused(error: BaseException | None) -> bool:
    """Tell if the database, the broker or an engine is away or too busy."""
    seen = set()
    while error is not None and id(error) not in seen:
        if isinstance(error, oslo_messaging.RemoteError):
            return error.exc_type in _NAMES
        if isinstance(error, _OUTAGES):
            return True
        seen.add(id(error))
        error = error.__cause__ or error.__context__
    return False


@contextlib.contextmanager
def passed_over(what: str, *arguments: object) -> abc.Iterator[None]:
    """Log a fault in one item, so that the next is still seen to."""
    try:
        yield
    except Exception as error:
        if caused(error):
            raise
        LOG.exception(f'Passed over {what}', *arguments)


def explained(error: Exception) -> Exception:
    """Return what to answer a request with. An outage is no fault of Heat."""
    if isinstance(error, exception.HeatException) or not caused(error):
        return error
    return exception.ServiceUnavailable(reason=(
        _('heat-engine did not answer.') if isinstance(error, _UNANSWERED)
        else _('The database did not answer.')))
