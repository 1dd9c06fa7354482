# SPDX-License-Identifier: Apache-2.0

from heat.tests.deployments import waits

AWS = {'Status': 'SUCCESS', 'UniqueId': '1', 'Reason': '', 'Data': ''}


class FormatTest(waits.WaitTest):
    def assertCause(self, cause, details):
        self.assertRaisesRegex(ValueError, cause, self.handle.handle_signal,
                               details)
        self.assertEqual([], self.handle.get_status())

    def test_automatic_id_overwrites_nothing(self):
        self.make_handle()
        self.signal('2', 3, data='chosen')
        self.handle.handle_signal({})
        self.signal(None)
        self.assertEqual(
            {'2': 'chosen', '3': 'chosen', '4': None, '5': None},
            {id_: signal['data']
             for id_, signal in self.handle.metadata_get(True).items()})

    def test_any_id_is_counted(self):
        self.make_handle()
        self.signal(['a'], {'host': 'a'}, True, 1.5, ['a'])
        self.assertEqual(['SUCCESS'] * 4, self.handle.get_status())

    def test_status_in_any_case(self):
        self.make_handle()
        self.signal('a', status='success')
        self.signal('b', status='Failure')
        self.assertEqual(['SUCCESS', 'FAILURE'], self.handle.get_status())

    def test_causes(self):
        self.make_handle()
        self.assertCause('"DONE" is neither', {'status': 'DONE'})
        self.assertCause('null is neither', {'status': None})
        self.assertCause('"Status" is not one of', {'Status': 'FAILURE'})
        self.assertCause('JSON object', 'text')

    def test_aws(self):
        self.make_handle(waits.AWS_HANDLE)
        self.assertCause('"Data" is missing', {'Status': 'SUCCESS'})
        self.handle.handle_signal({**AWS, 'Status': 'failure'})
        self.assertEqual(['FAILURE'], self.handle.get_status())
