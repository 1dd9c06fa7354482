# SPDX-License-Identifier: Apache-2.0

import oslo_i18n

from heat.common import exception
from heat.common import wsgi
from heat.db import api as db_api
from heat.tests import common
from heat.tests import utils


class NotFoundTest(common.HeatTestCase):
    def test_the_id_is_given(self):
        # As each of Heat's services does when it starts.
        self.patch('oslo_i18n._lazy.USE_LAZY', new=False)
        oslo_i18n.enable_lazy()
        for wanted in ('an-id', '%s', '50%'):
            error = self.assertRaises(
                exception.NotFound, db_api.software_deployment_get,
                utils.dummy_context(), wanted)
            self.assertEqual(f'Deployment with id {wanted} not found',
                             wsgi.translate_exception(error, None).message)
