# SPDX-License-Identifier: Apache-2.0

from unittest import mock

from heat.db import api as db_api
from heat.tests import common


class GaleraTest(common.HeatTestCase):
    def last_statement(self, *variables):
        connection = mock.Mock()
        connection.cursor().fetchall.return_value = variables
        db_api._await_other_nodes(connection, None)
        return connection.cursor().execute.call_args.args[0]

    def test_only_a_node_of_a_cluster_is_asked_to_catch_up(self):
        self.assertIn('wsrep_sync_wait',
                      self.last_statement(('wsrep_on', 'ON')))
        for variables in ((), (('wsrep_on', 'OFF'),)):
            self.assertNotIn('SET', self.last_statement(*variables))
