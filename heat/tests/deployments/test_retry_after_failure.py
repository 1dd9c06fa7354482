# SPDX-License-Identifier: Apache-2.0

from heat.engine import stack as parser
from heat.tests import common
from heat.tests import utils


class RetryAfterFailureTest(common.HeatTestCase):
    def setUp(self):
        super().setUp()
        self.failing = utils.parse_stack({'heat_template_version': 'wallaby'})
        self.failing.convergence = True
        self.failing.current_traversal = 'first'
        self.failing.store(ignore_traversal_check=True)
        self.failing.state_set('UPDATE', 'FAILED', 'a script failed')
        self.patchobject(parser.Stack, 'start_traversal')
        self.retry = self.load()

    def load(self):
        return parser.Stack.load(utils.dummy_context(), self.failing.id)

    def test_the_failed_traversal_ends_meanwhile(self):
        self.failing.purge_db()
        self.retry.converge_stack(self.retry.t, 'DELETE')
        self.assertEqual(('DELETE', 'IN_PROGRESS'), self.load().state)

    def test_another_request_still_wins(self):
        self.load().converge_stack(self.retry.t, 'UPDATE')
        self.retry.converge_stack(self.retry.t, 'DELETE')
        self.assertEqual(('UPDATE', 'IN_PROGRESS'), self.load().state)
