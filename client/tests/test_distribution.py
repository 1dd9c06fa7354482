# SPDX-License-Identifier: Apache-2.0

import collections
from importlib import metadata
import subprocess
import sys

import testtools


class DistributionTest(testtools.TestCase):
    def setUp(self):
        super().setUp()
        self.ours = metadata.distribution('heat-signals-client').entry_points

    def test_no_other_plugin_has_our_names(self):
        names = collections.Counter(
            entry.name for each in {
                found.name: found for found in metadata.distributions()
            }.values() for entry in each.entry_points
            if entry.group.startswith('openstack.'))
        self.assertIn('software_deployment_create', names)
        self.assertEqual({1}, {names[entry.name] for entry in self.ours})

    def test_the_server_is_not_imported(self):
        modules = ', '.join(entry.module for entry in self.ours)
        loaded = subprocess.check_output(
            [sys.executable, '-c',
             f'import sys, {modules}; print(*sys.modules)'],
            text=True, timeout=120).split()
        self.assertEqual([], [name for name in loaded
                              if name in ('heat', 'heat_sandbox')])
