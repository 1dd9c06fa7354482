# SPDX-License-Identifier: Apache-2.0

from concurrent import futures
import time
import types

from heat.engine import sync_point
from heat.tests import common


class TurnsTest(common.HeatTestCase):
    def test_threads_of_one_worker_never_conflict(self):
        row = types.SimpleNamespace(atomic_key=0, input_data={},
                                    extra_data=None)

        def read(*key):
            copy = types.SimpleNamespace(**vars(row))
            time.sleep(0.02)  # for another thread to read it too
            return copy

        def write(cnxt, entity, traversal, is_update, seen, data, extra):
            self.assertEqual(row.atomic_key, seen)
            row.atomic_key, row.input_data = seen + 1, data
            return 1

        self.patchobject(sync_point, 'get', side_effect=read)
        self.patchobject(sync_point, 'update_input_data', side_effect=write)
        members = set('abcdef')
        with futures.ThreadPoolExecutor(len(members)) as pool:
            list(pool.map(lambda member: sync_point.update_sync_point(
                None, 'a-stack', 'a-traversal', True, members, {member: None}),
                members))
        self.assertEqual(
            members, set(sync_point.deserialize_input_data(row.input_data)))
