# SPDX-License-Identifier: Apache-2.0

from heat.tests.deployments import waits


class UrlLifetimeTest(waits.WaitTest):
    def test_new_urls_have_no_timestamp(self):
        aws = self.make_handle(waits.AWS_HANDLE).FnGetRefId()
        native = self.make_handle({**waits.HANDLE, 'properties': {
            'signal_transport': 'CFN_SIGNAL'}}).FnGetAtt('signal')
        for url in (aws, native):
            self.assertIn('Signature=', url)
            self.assertNotIn('Timestamp', url)

    def test_stored_url_is_kept(self):
        url = 'http://heat.invalid/?Timestamp=2020-01-01T00%3A00%3A00Z'
        self.make_handle(waits.AWS_HANDLE).data_set('ec2_signed_url', url)
        self.assertEqual(url, self.handle.FnGetRefId())
