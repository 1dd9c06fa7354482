# SPDX-License-Identifier: Apache-2.0

import sqlalchemy

from heat.db import api as db_api
from heat.db.software import resources
from heat.db.software import servers
from heat.tests.deployments import base


class LookupTest(base.EngineTest):
    def test_a_server_with_an_id_from_nova_is_found_without_a_scan(self):
        resource = self.make_server()
        resource.resource_id_set('from-nova')
        servers.register(self.ctx, self.ctx.project_id, 'from-nova',
                         resource.id)
        plans = []

        def explain(connection, cursor, statement, parameters, *rest):
            if 'nova_instance =' in statement:
                plans.extend(row[-1] for row in cursor.connection.execute(
                    f'EXPLAIN QUERY PLAN {statement}', parameters))
        listener = db_api.get_engine(), 'before_cursor_execute', explain
        sqlalchemy.event.listen(*listener)
        self.addCleanup(sqlalchemy.event.remove, *listener)

        for found in (
            db_api.resource_get_by_physical_resource_id(self.ctx, 'from-nova'),
            resources.with_physical_id(self.ctx, self.ctx.project_id,
                                       'from-nova')
        ):
            self.assertEqual(resource.id, found.id)
        self.assertEqual({'SEARCH'}, {step.split()[0] for step in plans
                                      if step.split()[1:2] == ['resource']})
