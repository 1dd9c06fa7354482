# SPDX-License-Identifier: Apache-2.0

import fixtures
from oslo_config import cfg
from oslo_upgradecheck import upgradecheck
import sqlalchemy

from heat.cmd import status
from heat.cmd import upgrade_checks
from heat.db import api as db_api
from heat.tests import common
from heat.tests import utils


class UpgradeChecksTest(common.HeatTestCase):
    def setUp(self):
        super().setUp()
        self.mock_find_file.return_value = None
        cfg.CONF([], project='heat', default_config_files=[])

    def assertReports(self, code, words):
        output = self.useFixture(fixtures.StringStream('stdout')).stream
        with fixtures.MonkeyPatch('sys.stdout', output):
            self.assertEqual(code, status.Checks().check())
        output.seek(0)
        self.assertIn(words, output.read())

    def test_the_command_warns(self):
        self.assertReports(upgradecheck.Code.WARNING, 'ec2authtoken')

    def test_the_command_fails_without_the_tables(self):
        cfg.CONF.set_override('connection', 'sqlite://', 'database')
        self.patchobject(db_api, 'get_engine',
                         return_value=sqlalchemy.create_engine('sqlite://'))
        self.assertReports(upgradecheck.Code.FAILURE, 'db_sync')

    def test_each_mistake_is_named(self):
        self.assertIn('[ec2authtoken]', upgrade_checks.guests(None).details)
        cfg.CONF.set_override('auth_type', 'password', 'ec2authtoken')
        cfg.CONF.set_override('enabled', False, 'capability_urls')
        self.assertEqual(upgradecheck.Code.SUCCESS,
                         upgrade_checks.guests(None).code)
        for option, value in (
                ('default_deployment_signal_transport', 'URL_SIGNAL'),
                ('heat_waitcondition_server_url', 'http://heat.invalid/v1'),
                ('heat_metadata_server_url', 'http://127.0.0.1:8000'),
                ('max_json_body_size', 1000)):
            cfg.CONF.set_override(option, value)
            result = upgrade_checks.guests(None)
            self.assertEqual(upgradecheck.Code.WARNING, result.code)
            self.assertIn(option, result.details)
            cfg.CONF.clear_override(option)

    def test_a_legacy_stack_that_a_restart_would_fail(self):
        cfg.CONF.set_override('connection', 'sqlite://', 'database')
        stack = utils.parse_stack({'heat_template_version': 'wallaby'})
        for convergence, warns in ((True, False), (False, True)):
            db_api.stack_update(stack.context, stack.id, {
                'status': 'IN_PROGRESS', 'convergence': convergence})
            self.assertEqual(warns, 'legacy engine' in str(
                upgrade_checks.restarts(None).details))

    def test_a_filter_that_would_stop_stock_heat(self):
        path = self.useFixture(fixtures.TempDir()).join('api-paste.ini')
        with open(path, 'w') as paste:
            paste.write('heat.filter_factory = heat.api.guest.quiet_polls:F')
        self.mock_find_file.return_value = path
        self.assertIn('quietpolls', upgrade_checks.restarts(None).details)
