# SPDX-License-Identifier: Apache-2.0

from keystoneauth1 import session

from heat.common import context
from heat.tests import common


class LazySessionTest(common.HeatTestCase):
    def test_one_is_made_on_first_use(self):
        made = self.patchobject(session, 'Session')
        cnxt = context.RequestContext(is_admin=False)
        made.assert_not_called()
        self.assertEqual([made.return_value] * 2,
                         [cnxt.keystone_session, cnxt.keystone_session])
        made.assert_called_once()
