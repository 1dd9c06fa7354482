# SPDX-License-Identifier: Apache-2.0

"""What a server's resource does so that deployments can reach it."""

import contextlib

from heat.common import storable
from heat.db import resource_metadata
from heat.db.software import resources as db_resources
from heat.db.software import runs as db_runs
from heat.db.software import server_changes as db_changes
from heat.db.software import servers as db_servers
from heat.engine import adoption
from heat.engine.convergence import waiter
from heat.engine.convergence import wake_ups
from heat.engine import properties
from heat.engine import resource
from heat.engine import rsrc_defn
from heat.engine.software import holds
from heat.engine.software.rules import states
from heat.engine.software import runs


class Server(adoption.KeepsUuid):
    # Its agent's polls are tied to its row, so a legacy delete that takes it
    # back from the backup stack has to move the row and not only the ID.
    moves_from_backup = True

    def resource_id_set(self, inst: str | None) -> None:
        had = self.resource_id
        super().resource_id_set(inst)
        # An external resource only refers to a server that is someone else's.
        if inst and self.id is not None and self.external_id is None:
            self._register()
        if self.id is not None and had not in (None, inst):
            self._forget_answers()

    def metadata_set(self, *args: object, **kwargs: object) -> None:
        before = self.id and resource_metadata.get(self.context, self.id)
        super().metadata_set(*args, **kwargs)
        if self.metadata_get() != before:
            self._forget_answers()

    def _forget_answers(self) -> None:
        """Have the API ask an engine about this server's next poll."""
        db_changes.add(self.context, [str(self.id)])

    def _register(self) -> None:
        assert self.id is not None
        project_id = db_resources.project_of(
            self.context, self.root_stack_id or self.stack.id)
        name = self.properties.get('name') or self.physical_resource_name()
        if project_id and len(server_id := str(self.resource_id)) <= 36:
            db_servers.register(self.context, project_id, server_id, self.id,
                                name=storable.text(name)[:255])

    def preview_update(self, after: rsrc_defn.ResourceDefinition,
                       before: rsrc_defn.ResourceDefinition,
                       after_props: properties.Properties, *args: object,
                       **kwargs: object) -> object:
        # A real update calls this too, and only that has a thread group.
        if self.stack.thread_group_mgr is None:
            self.context.cache(holds.Previewed)[self.resource_id] = (
                after_props[holds.PROPERTY])
        return super().preview_update(after, before, after_props, *args,
                                      **kwargs)

    def is_released_by(self, updated: resource.Resource) -> bool:
        # The new value may depend on another resource.
        with contextlib.suppress(ValueError), self.frozen_properties() as old:
            return bool(old.get(holds.PROPERTY)
                        and not updated.properties.get(holds.PROPERTY))
        return False

    def update(self, *args: object, **kwargs: object) -> waiter.Task:
        name = self.frozen_definition().render_hot().get(
            'properties', {}).get('name')
        yield from super().update(*args, **kwargs)
        if not (self.resource_id and self.id) or self.external_id:
            return
        if self.properties.get('name') != name:
            self._register()
        if self.properties[holds.PROPERTY]:
            self._wake_deletes()

    def _wake_deletes(self) -> None:
        """The update that holds a server may be waiting for a DELETE there."""
        for server in db_servers.of_resource(self.context, self.id):
            for run in db_runs.latest_on(self.context, server.project_id,
                                         server.id):
                if (run.action == self.DELETE and run.state in states.OPEN
                        and run.stack_id and run.resource_name):
                    wake_ups.wake(self.context, run.stack_id,
                                  run.resource_name)

    def delete(self) -> waiter.Task:
        yield from super().delete()
        if self.id is not None:
            self._forget_answers()  # another resource may have its row by now
        if self.abandon_in_progress:
            return  # its tags, its hold and its runs wait for an adopter
        for server in db_servers.of_resource(self.context, self.id):
            runs.delete_server(self.context, server)
