# SPDX-License-Identifier: Apache-2.0

"""The status reason of a deployment."""

from heat.db import api as db_api


def storable(reason: object) -> str:
    """Return text that the column takes, on any database."""
    text = '' if reason is None else str(reason)
    # JSON can carry half of a surrogate pair, which UTF-8 cannot.
    encoded = text.encode('utf-8', 'backslashreplace')
    return encoded[:db_api.MYSQL_TEXT_BYTE_LIMIT].decode('utf-8', 'ignore')
