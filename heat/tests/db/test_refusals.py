# SPDX-License-Identifier: Apache-2.0

from unittest import mock

import sqlalchemy

from heat.common import exception
from heat.db import api as db_api
from heat.db import refusals
from heat.tests import common


class RefusalsTest(common.HeatTestCase):
    def check(self, text):
        connection = mock.Mock()
        connection.dialect.name = 'mysql'
        connection.exec_driver_sql().scalar_one.return_value = 2 ** 20
        refusals._check_size(connection, None, 'INSERT', {'a': text, 'b': 1},
                             None, False)

    def test_size_is_counted_as_it_is_sent(self):
        self.check('x' * 1000000)
        for char in '"\\\n\xe9':
            error = self.assertRaises(exception.RequestLimitExceeded,
                                      self.check, char * 600000)
            self.assertIn('max_allowed_packet is 1048576', str(error))

    def test_only_an_emoji_is_blamed_for_bad_text(self):
        def fail(code, value):
            refusals._explain(mock.Mock(
                original_exception=Exception(code), parameters={'a': value}))
        self.assertRaises(exception.Invalid, fail, 1366, '\U0001f600')
        self.assertIsNone(fail(1267, 'plain'))
        self.assertIsNone(fail(2006, '\U0001f600'))

    def test_heats_engine_gets_the_checks(self):
        self.patchobject(refusals, '_is_mysql', return_value=True)
        facade = db_api.context_manager.make_new_manager()
        facade.configure(connection='sqlite://')
        self.assertTrue(sqlalchemy.event.contains(
            facade.writer.get_engine(), 'before_cursor_execute',
            refusals._check_size))
