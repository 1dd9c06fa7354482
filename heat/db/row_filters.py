# SPDX-License-Identifier: Apache-2.0

"""Conditions that several queries of resources share."""

from typing import Any

import sqlalchemy

from heat.db import models

_row = models.Resource.__table__

UNDELETED: Any = sqlalchemy.or_(_row.c.action != 'DELETE',
                                _row.c.status != 'COMPLETE')


def is_backup(stack: Any, of_id: Any, of_name: Any) -> Any:
    """The legacy engine moves a replaced resource to a backup stack."""
    return sqlalchemy.and_(stack.owner_id == of_id,
                           stack.name == of_name + '*')
