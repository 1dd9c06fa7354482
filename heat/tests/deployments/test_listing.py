# SPDX-License-Identifier: Apache-2.0

from heat.api.openstack.v1 import software_deployments
from heat.common import exception
from heat.common import policy
from heat.engine.software import endpoint
from heat.rpc import software as software_rpc
from heat.tests.api.openstack_v1 import tools
from heat.tests import common
from heat.tests.deployments import base
from heat.tests import utils


class ListingTest(base.EngineTest):
    def test_another_projects_deployment_is_no_entry_and_no_marker(self):
        get = endpoint.Endpoint().list_deployments
        theirs = self.make_deployment(utils.dummy_context(tenant_id='other'))
        ours = self.make_deployment()
        self.assertEqual([ours], get(self.ctx, {}, 5, None))
        self.assertRefused(exception.Invalid, get, self.ctx, {}, 5,
                           theirs['id'])


class ControllerTest(tools.ControllerTest, common.HeatTestCase):
    def test_a_page_is_asked_for(self):
        self.patchobject(policy.Enforcer, 'enforce')
        call = self.patchobject(software_rpc, 'call')
        api = software_deployments.SoftwareDeploymentController({})
        api.rpc_client = None  # it would fetch the whole list
        api.index(self._get('/software_deployments',
                            {'status': 'FAILED', 'limit': '2'}),
                  tenant_id=self.tenant)
        self.assertEqual(
            {'filters': {'status': 'FAILED'}, 'limit': 2, 'marker': None},
            call.call_args.kwargs)
