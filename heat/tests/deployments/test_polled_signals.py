# SPDX-License-Identifier: Apache-2.0

import io
import types
from unittest import mock

from oslo_config import cfg
from swiftclient import exceptions as swift_errors

from heat.engine.clients.os import swift
from heat.engine.clients.os import zaqar
from heat.tests.deployments import waits

# Swift counts its length in bytes.
NAME = 'pr\xeat'


class VersionedObject:
    """An object in a Swift container that keeps its versions."""

    def __init__(self):
        self.versions = {}
        self.after_get = []
        self._clock = 1000

    def put(self, *bodies):
        for body in bodies:
            if earlier := self.versions.get(NAME):
                self.versions[f'005{NAME}/{earlier[0]}'] = earlier
            self._clock += 1
            self.versions[NAME] = str(self._clock), body

    def get_container(self, container, prefix):
        return {}, [{'name': name} for name in sorted(self.versions)
                    if name.startswith(prefix)]

    def get_object(self, container, name, resp_chunk_size):
        if name not in self.versions:
            raise swift_errors.ClientException('Gone', http_status=404)
        time, body = self.versions[name]
        if self.after_get:
            self.put(self.after_get.pop(0))
        return {'x-timestamp': time}, io.BytesIO(body)

    def delete_object(self, container, name):
        del self.versions[name]


class PolledTest(waits.WaitTest):
    def setUp(self):
        super().setUp()
        self.make_handle({**waits.HANDLE, 'properties': {
            'signal_transport': self.transport}})
        self.refused = self.patchobject(self.handle, 'signal_refused')

    def received(self):
        self.handle.get_status()
        return [signal['data'] for signal
                in self.handle.metadata_get(refresh=True).values()]

    def refusals(self):
        return [call.args[0] for call in self.refused.call_args_list]


class SwiftTest(PolledTest):
    transport = 'TEMP_URL_SIGNAL'

    def setUp(self):
        super().setUp()
        self.swift = VersionedObject()
        self.swift.put(b'in progress')
        self.patchobject(swift.SwiftClientPlugin, 'client',
                         return_value=self.swift)
        self.handle.data_set('swift_signal_object_name', NAME)

    def test_the_initial_object_is_no_signal(self):
        self.assertEqual(([], []), (self.received(), self.refusals()))

    def test_each_signal_counts_once(self):
        self.swift.put(b'', b'{"data": "a\nb"}')
        for _poll in range(2):
            self.assertEqual([None, 'a\nb'], self.received())
        self.swift.put(b'{"data": "a\nb"}')
        self.assertEqual([None, 'a\nb', 'a\nb'], self.received())

    def test_signals_that_come_during_a_poll_are_kept_in_order(self):
        self.swift.put(b'{"data": 1}')
        self.swift.after_get = [b'{"data": 2}', b'{"data": 3}']
        self.received()
        self.assertEqual([1, 2, 3], self.received())

    def test_a_bad_body_is_refused_once_and_blocks_nothing(self):
        cfg.CONF.set_override('max_json_body_size', 30)
        self.swift.put(b'{"a": "b"c"}', b'{"data": 1}', b'{"status": "ok"}',
                       b' ' * 31)
        for _poll in range(2):
            self.assertEqual([1], self.received())
        for cause, refusal in zip(('not JSON', '"ok"', '30 bytes'),
                                  self.refusals(), strict=True):
            self.assertIn(cause, refusal)

    def test_a_deleted_object_is_no_signal(self):
        self.swift.versions.clear()
        self.assertEqual([], self.received())


class ZaqarTest(PolledTest):
    transport = 'ZAQAR_SIGNAL'

    def post(self, *bodies):
        client = mock.Mock()
        self.queue = client.queue()
        self.queue.messages().stream.return_value = [
            types.SimpleNamespace(id=str(number), body=body)
            for number, body in enumerate(bodies)]
        self.patchobject(zaqar.ZaqarClientPlugin, 'create_for_tenant',
                         return_value=client)
        self.handle.data_set('zaqar_signal_queue_id', 'queue')

    def test_one_poll_takes_all_that_was_sent(self):
        self.post({'data': 1}, {}, {'data': 3})
        self.assertEqual([1, None, 3], self.received())

    def test_a_bad_body_is_refused_and_blocks_nothing(self):
        self.post(['done'], {'state': 'FAILURE'}, {'data': 1})
        self.assertEqual([1], self.received())
        for cause, refusal in zip(('JSON object', '"state"'), self.refusals(),
                                  strict=True):
            self.assertIn(cause, refusal)

    def test_a_message_outlives_an_outage_and_counts_once(self):
        self.post({'data': 1})
        with mock.patch.object(self.handle, 'handle_signal',
                               side_effect=OSError):
            self.assertRaises(OSError, self.received)
        self.queue.delete_messages.assert_not_called()
        for _poll in range(2):
            self.assertEqual([1], self.received())
        self.queue.delete_messages.assert_called_with('0')
