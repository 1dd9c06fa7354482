# SPDX-License-Identifier: Apache-2.0

from urllib import parse

from heat.tests.deployments import base
from heat.tests import utils


class SignedUrlTest(base.EngineTest):
    def test_each_run_has_its_own_signature_and_no_expiry(self):
        self.make_server()
        stack = utils.parse_stack({
            'heat_template_version': 'wallaby',
            'resources': {'run': {'type': 'OS::Heat::SoftwareDeployment',
                                  'properties': {'server': 'a-server'}}}})
        stack['run'].store()

        def query():
            inputs = stack['run']._build_derived_inputs('CREATE',
                                                        {'inputs': []})
            url = dict(i.input_data() for i in inputs)['deploy_signal_id']
            return parse.parse_qs(parse.urlsplit(url).query)
        self.assertNotIn('Timestamp', query())
        self.assertNotEqual(query()['Signature'], query()['Signature'])
