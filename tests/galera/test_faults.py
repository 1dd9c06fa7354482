# SPDX-License-Identifier: Apache-2.0

import itertools
import time

from heat_sandbox import processes
from tests.outages import test_random_faults
from tools import galera
from tools import suites


class GaleraFaultsTest(test_random_faults.RandomFaultsTest):
    def setUp(self):
        super().setUp()
        self.nodes = itertools.cycle(galera.NODES)

    def lose_node(self, engine, seconds):
        node = next(self.nodes)
        processes.Process(suites.GALERA, node).stop()
        time.sleep(seconds)
        galera.start(suites.GALERA, node)

    def faults(self, chance):
        while True:
            kinds = [*self.quick_faults(), self.lose_node, self.lose_node]
            yield from chance.sample(kinds, len(kinds))
