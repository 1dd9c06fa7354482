# SPDX-License-Identifier: Apache-2.0

"""Telling an outage, which will pass, from a fault in the work itself."""

from oslo_db import exception as db_exception
import oslo_messaging

_OUTAGES = (db_exception.DBConnectionError, oslo_messaging.MessagingTimeout,
            oslo_messaging.MessageDeliveryFailure)


def caused(error: BaseException | None) -> bool:
    """Tell if the database, the broker or an engine could not be reached."""
    while error is not None:
        if isinstance(error, oslo_messaging.RemoteError):
            return error.exc_type in {kind.__name__ for kind in _OUTAGES}
        if isinstance(error, _OUTAGES):
            return True
        error = error.__cause__ or error.__context__
    return False
