# SPDX-License-Identifier: Apache-2.0

from oslo_config import cfg
import oslo_messaging

from heat.common import exception
from heat.common import messaging
from heat.rpc import software as software_rpc
from heat.tests import common
from heat.tests import utils


class Echo:
    target = software_rpc.TARGET

    def say(self, context, word):
        return word


class Service:
    namespaces = [Echo()]


class CallTest(common.HeatTestCase):
    def serve(self):
        server = messaging.get_rpc_server(
            oslo_messaging.Target(topic='engine', server='a-host'), Service())
        server.start()
        self.addCleanup(server.wait)
        self.addCleanup(server.stop)

    def say(self, method):
        return software_rpc.call(utils.dummy_context(), method, word='hello')

    def test_call(self):
        self.serve()
        self.assertEqual('hello', self.say('say'))

    def test_an_older_engine(self):
        self.serve()
        error = self.assertRaises(exception.ServiceUnavailable,
                                  self.say, 'unknown')
        self.assertIn('must be upgraded', str(error))

    def test_no_engine(self):
        software_rpc.client()  # registers the option
        cfg.CONF.set_override('rpc_response_timeout', 1)
        error = self.assertRaises(exception.ServiceUnavailable,
                                  self.say, 'say')
        self.assertIn('did not answer', str(error))
