# SPDX-License-Identifier: Apache-2.0

"""Wait handles on Swift and Zaqar."""

import json

from swiftclient import client as swift_client

from heat_integrationtests.functional.deployments import base as functional
from heat_integrationtests.functional.deployments import waits
from tests.stores import base


class HandleTest(base.StoresTest):
    def waiting(self, **conditions):
        return functional.template(
            handle=waits.handle(self.transport),
            # Heat makes the object or the queue when this is first read.
            address={'type': 'OS::Heat::Value', 'properties': {
                'value': {'get_attr': ['handle', 'signal']}}},
            **{name: {**condition, 'depends_on': 'address'}
               for name, condition in conditions.items()})

    def begin(self, **conditions):
        self.stack = self.create(self.waiting(**conditions))
        self.until(lambda: self.resource(self.stack, 'address').get(
            'resource_status') == 'CREATE_COMPLETE')
        self.address = json.loads(
            self.attribute(self.stack, 'address', 'value'))

    def send(self, *bodies):
        queue = self.store == 'zaqar' and base.Queue(self.address)
        for body in bodies:
            if queue:
                queue.post(body)
            else:
                self.put(self.address['alarm_url'], body)

    def data(self, name='ready'):
        return json.loads(self.attribute(self.stack, name, 'data'))

    def assertDeleted(self):
        self.delete(self.stack)
        self.settle(self.stack, 'DELETE_COMPLETE')
        self.assertEqual(404, self.assertRaises(
            swift_client.ClientException, self.swift.head_container,
            self.stack.split('/')[3]).http_status)


class BothStoresTest(HandleTest):
    def test_count(self):
        self.begin(ready=waits.condition(count=2))
        self.send({'data': 'größe'})
        self.assertStillWaiting(self.stack)
        self.send({'data': 'größe'})
        self.settle(self.stack, 'CREATE_COMPLETE')
        self.assertEqual({'1': 'größe', '2': 'größe'}, self.data())
        self.assertDeleted()

    def test_failure(self):
        self.begin(ready=waits.condition())
        self.send({'status': 'failure', 'reason': 'no disk'})
        self.assertIn('no disk', self.settle(self.stack, 'CREATE_FAILED'))
        self.assertDeleted()

    def test_members(self):
        self.begin(ready=waits.condition(members=['a', 'b']))
        self.send({'id': 'a', 'data': 1}, {'id': 'a', 'data': 2},
                  {'id': 'stranger', 'status': 'FAILURE'})
        self.assertStillWaiting(self.stack)
        self.send({'id': 'b', 'data': 3})
        self.settle(self.stack, 'CREATE_COMPLETE')
        self.assertEqual({'a': 2, 'b': 3}, self.data())

        self.update(self.stack,
                    self.waiting(ready=waits.condition(members=['a', 'c'])))
        self.assertStillWaiting(self.stack)
        self.send({'id': 'c', 'data': 4})
        self.settle(self.stack, 'UPDATE_COMPLETE')
        self.assertEqual({'a': 2, 'c': 4}, self.data())

    def test_no_signal_of_a_stream_is_lost_or_counted_twice(self):
        self.begin(ready=waits.condition(count=40),
                   other=waits.condition(count=40))
        self.send(*({'data': number} for number in range(39)))
        self.assertStillWaiting(self.stack)
        self.send({'data': 39})
        self.settle(self.stack, 'CREATE_COMPLETE', timeout=30)
        self.assertEqual(list(range(40)), sorted(self.data().values()))
        self.assertDeleted()

    def test_a_bad_body_is_an_event_and_the_wait_goes_on(self):
        self.begin(ready=waits.condition())
        self.send({'state': 'FAILURE'}, ['done'])
        if self.store == 'swift':
            self.send(b'{"data": "it"s"}', {'data': 'x' * 2**21})
        self.assertStillWaiting(self.stack)
        self.send({'id': 'good'})
        self.settle(self.stack, 'CREATE_COMPLETE')
        self.assertEqual({'good': None}, self.data())
        self.assertIn('refused: the key "state"',
                      ' '.join(self.events(self.stack, 'handle')))
        self.assertDeleted()

    def test_a_timeout_counts_the_refusals(self):
        self.begin(ready=waits.condition(timeout=15))
        self.send({'state': 'FAILURE'}, ['done'])
        self.assertIn('2 signals were refused, the last: the body must be a '
                      'JSON object', self.settle(self.stack, 'CREATE_FAILED'))
        self.assertDeleted()


class SwiftTest(HandleTest):
    scenarios = [base.SWIFT]

    def test_bodies_are_read_as_on_other_transports(self):
        self.begin(ready=waits.condition(count=3))
        self.send(b'', b'{"id": "raw", "data": "a\nb"}',
                  '{"id": "wide", "data": "ä"}'.encode('utf-16'))
        self.settle(self.stack, 'CREATE_COMPLETE')
        self.assertEqual({'1': None, 'raw': 'a\nb', 'wide': 'ä'}, self.data())
