# SPDX-License-Identifier: Apache-2.0

from urllib import parse

from keystoneclient.contrib.ec2 import utils as ec2_utils
import webob

from heat.tests.deployments import base
from heat.tests import utils


class SignedPathTest(base.EngineTest):
    def test_in_a_backup_stack(self):
        self.make_server()
        stack = utils.parse_stack({
            'heat_template_version': 'wallaby',
            'resources': {'run': {'type': 'OS::Heat::SoftwareDeployment'}}})
        stack.name += '*'
        stack['run'].store()
        request = webob.Request.blank(stack['run']._get_ec2_signed_url())

        params = dict(parse.parse_qsl(request.query_string))
        signer = ec2_utils.Ec2Signer(stack['run'].data()['secret_key'])
        self.assertEqual(params.pop('Signature'), signer.generate({
            'host': 'heat.invalid', 'verb': 'POST', 'path': request.path,
            'params': params}))
