# SPDX-License-Identifier: Apache-2.0

from heat.common import exception
from heat.engine.deployments import listing
from heat.tests.deployments import base
from heat.tests import utils


class ListingTest(base.EngineTest):
    def test_another_projects_deployment_is_no_entry_and_no_marker(self):
        get = listing.Endpoint(self.engine.software_config.observer).get
        theirs = self.make_deployment(utils.dummy_context(tenant_id='other'))
        ours = self.make_deployment()
        self.assertEqual([ours], get(self.ctx, {}, 5, None))
        self.assertRefused(exception.Invalid, get, self.ctx, {}, 5,
                           theirs['id'])
