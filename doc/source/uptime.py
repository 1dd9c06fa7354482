# SPDX-License-Identifier: Apache-2.0

import sys

import openstack

from heat_signals_client import sdk

heat = openstack.connect().orchestration
config = heat.create_software_config(name='uptime', group='script',
                                     config='#!/bin/sh\ncat /proc/uptime')
rollout = sdk.Rollout(config_id=config.id, tags=sys.argv[1:]).create(heat)
heat.delete_software_config(config)
heat.wait_for_status(rollout, 'COMPLETE', ['FAILED', 'CANCELLED'], wait=3600)
for run in sdk.Run.list(heat, rollout_id=rollout.id):
    print(run.server_name, run.fetch(heat).output_values['deploy_stdout'])
