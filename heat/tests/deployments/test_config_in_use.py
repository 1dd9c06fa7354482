# SPDX-License-Identifier: Apache-2.0

from heat.api.middleware import fault
from heat.common import exception
from heat.tests.deployments import base


class ConfigInUseTest(base.EngineTest):
    def test_conflict(self):
        error = self.assertRefused(
            exception.HeatException, self.engine.delete_software_config,
            self.ctx, self.make_deployment()['config_id'])
        status = fault.FaultWrapper(None)._map_exception_to_error(type(error))
        self.assertEqual(409, status.code)
