# SPDX-License-Identifier: Apache-2.0

import fixtures
from oslo_config import cfg
from oslo_upgradecheck import upgradecheck
import sqlalchemy

from heat.cmd import guest_checks
from heat.cmd import status
from heat.db import api as db_api
from heat.tests import common


class GuestChecksTest(common.HeatTestCase):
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
        self.assertIn('[ec2authtoken]', guest_checks.check(None).details)
        cfg.CONF.set_override('auth_type', 'password', 'ec2authtoken')
        cfg.CONF.set_override('enabled', False, 'capability_urls')
        self.assertEqual(upgradecheck.Code.SUCCESS,
                         guest_checks.check(None).code)
        for option, value in (
                ('default_deployment_signal_transport', 'URL_SIGNAL'),
                ('heat_waitcondition_server_url', 'http://heat.invalid/v1'),
                ('heat_metadata_server_url', 'http://127.0.0.1:8000'),
                ('max_json_body_size', 1000)):
            cfg.CONF.set_override(option, value)
            result = guest_checks.check(None)
            self.assertEqual(upgradecheck.Code.WARNING, result.code)
            self.assertIn(option, result.details)
            cfg.CONF.clear_override(option)
