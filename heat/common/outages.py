# SPDX-License-Identifier: Apache-2.0

"""Telling an outage, which will pass, from a fault in the work itself."""

from collections import abc
import contextlib

from oslo_db import exception as db_exception
from oslo_log import log as logging
import oslo_messaging
import sqlalchemy

LOG = logging.getLogger(__name__)

_OUTAGES = (db_exception.DBConnectionError, db_exception.DBDeadlock,
            sqlalchemy.exc.TimeoutError, oslo_messaging.MessagingTimeout,
            oslo_messaging.MessageDeliveryFailure)


def caused(error: BaseException | None) -> bool:
    """Tell if the database, the broker or an engine is away or too busy."""
    while error is not None:
        if isinstance(error, oslo_messaging.RemoteError):
            return error.exc_type in {kind.__name__ for kind in _OUTAGES}
        if isinstance(error, _OUTAGES):
            return True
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
