# SPDX-License-Identifier: Apache-2.0

import testtools

from tools import imports

CORE = 'heat/engine/deployments/'
CHANGE = 'from heat.engine.deployments import change as changes\n'
DB = 'from heat.db import api\n'
RESOURCE = 'heat/engine/resources/server_base.py'


class ImportsTest(testtools.TestCase):
    def problems(self, path, source, stock=None):
        return list(imports.problems(
            {CORE + 'change.py': b'', path: source.encode()},
            {} if stock is None else {path: stock.encode()}))

    def test_each_rule_can_fail(self):
        for path, source, named in (
                (CORE + 'plan.py', DB, 'heat.db.api'),
                (CORE + 'rollout_policy.py', 'from . import service',
                 'heat.engine.deployments.service'),
                (CORE + 'states.py', 'def f():\n import heat.rpc', 'heat.rpc'),
                (RESOURCE, 'from heat import db', 'heat.db'),
                ('heat/api/guest/routes.py', DB, 'heat.db.api'),
                ('heat/engine/waiting/waiter.py', CHANGE, 'change'),
                (CORE + 'driver.py', CHANGE + 'changes.begin()', 'begin'),
                (CORE + 'driver.py', CHANGE + 'changes._P', '_P'),
                (CORE + 'driver.py', 'from .change import _P', '_P')):
            [problem] = self.problems(path, source)
            self.assertIn(path, problem)
            self.assertIn(f'{named}:', problem)

    def test_what_is_allowed(self):
        for path, source in (
                (CORE + 'plan.py', 'import json\nfrom . import states\n'
                                   'from heat.common.i18n import _'),
                (CORE + 'service.py', DB + CHANGE + 'changes.begin()'),
                (CORE + 'driver.py', CHANGE + 'changes.SERVER')):
            self.assertEqual([], self.problems(path, source))

    def test_a_file_of_heats_keeps_its_imports_and_gains_none(self):
        self.assertEqual([], self.problems(RESOURCE, DB, stock=DB))
        self.assertEqual(1, len(self.problems(RESOURCE, DB, stock='')))
