# SPDX-License-Identifier: Apache-2.0

import threading

from heat.tests.deployments import base


class ThreadSlotsTest(base.EngineTest):
    def test_only_running_threads_count(self):
        group = base.service.ThreadGroup()
        release = threading.Event()
        self.addCleanup(release.set)
        running = group.add_thread(release.wait, 60)
        for _ in range(group.max_threads + 1):
            last = group.add_thread(int)
            last.join()
        self.assertEqual([running, last], group.threads)
