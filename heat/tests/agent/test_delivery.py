# SPDX-License-Identifier: Apache-2.0

import ast
import io
import sys
import zipfile

import webob

from heat.api.guest import pauses
from heat.api.openstack import wsgi as heat_api
from heat.common import agent_delivery
from heat.tests import common
from heat.tests.deployments import test_routes


class BundleTest(common.HeatTestCase):
    def test_it_needs_only_python_3_9(self):
        archive = zipfile.ZipFile(io.BytesIO(agent_delivery.bundle()))
        imported = set()
        for name in archive.namelist():
            for node in ast.walk(ast.parse(archive.read(name),
                                           feature_version=(3, 9))):
                if isinstance(node, ast.Import):
                    imported.add(node.names[0].name)
                elif isinstance(node, ast.ImportFrom):
                    imported.add(node.module)
        self.assertEqual({'heat.agent'}, {
            name for name in imported
            if name.partition('.')[0] not in sys.stdlib_module_names})

    def test_the_api_gives_it_to_a_machine_with_no_credentials(self):
        response = webob.Request.blank('/v1/agent.pyz').get_response(
            test_routes.application(self, heat_api))
        self.assertEqual(200, response.status_code)
        self.assertIn('__main__.py',
                      zipfile.ZipFile(io.BytesIO(response.body)).namelist())


class TurnsTest(common.HeatTestCase):
    def polls_a_second(self, agents):
        """Have each agent come back when it is told to, for two minutes."""
        turns, count = pauses.Turns(100), 0
        due = {(str(number), ''): 0 for number in range(agents)}
        for tick in range(1200):
            for url in [url for url in due if due[url] <= tick / 10]:
                due[url] = tick / 10 + turns.take(url, tick / 10, 90)
                count += tick >= 600
        return count / 60

    def test_a_small_fleet_polls_each_second(self):
        self.assertAlmostEqual(10, self.polls_a_second(10), delta=1)

    def test_a_large_one_takes_only_its_share(self):
        self.assertAlmostEqual(100, self.polls_a_second(2000), delta=1)

    def test_an_agent_that_does_not_wait_delays_no_other(self):
        turns = pauses.Turns(100)
        for _poll in range(5000):
            turns.take(('eager', ''), 0, 90)
        self.assertLess(turns.take(('other', ''), 0, 90), 1.1)
