# SPDX-License-Identifier: Apache-2.0

"""A resource that is still itself after its stack is abandoned and adopted."""

import contextlib
from typing import Any

from oslo_db import exception as db_exception
from oslo_utils import uuidutils

from heat.engine import resource
from heat.objects import resource as resource_objects


class KeepsUuid(resource.Resource):
    """Its UUID is in URLs that servers hold."""

    def prepare_abandon(self) -> dict[str, Any]:
        return {**super().prepare_abandon(), 'uuid': self.uuid}

    def handle_adopt(self, resource_data: dict[str, Any] | None = None
                     ) -> None:
        uuid = (resource_data or {}).get('uuid')
        if uuidutils.is_uuid_like(uuid):
            # A stack that was only exported still has it.
            with contextlib.suppress(db_exception.DBDuplicateEntry):
                resource_objects.Resource.update_by_id(self.context, self.id,
                                                       {'uuid': uuid})
                self.uuid = uuid
        super().handle_adopt(resource_data)
