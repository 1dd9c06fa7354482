# SPDX-License-Identifier: Apache-2.0

import queue
import threading

from heat.engine import service
from heat.tests import common


class LostCancelTest(common.HeatTestCase):
    def test_other_queues_are_in_place_whenever_the_lock_is_free(self):
        manager = service.ThreadGroupManager()
        finished, waiting = queue.Queue(), queue.Queue()
        manager.add_msg_queue('a-stack', finished)
        manager.add_msg_queue('a-stack', waiting)

        class CancelOnRelease:
            def __enter__(self):
                pass

            def __exit__(self, *exc_info):
                manager._lock = threading.Lock()
                manager.send('a-stack', 'cancel')

        manager._lock = CancelOnRelease()
        manager.remove_msg_queue(None, 'a-stack', finished)
        self.assertEqual((0, 1), (finished.qsize(), waiting.qsize()))
