# SPDX-License-Identifier: Apache-2.0

"""The time that servers get to report, after they could not reach Heat."""

import datetime

from oslo_config import cfg
from oslo_utils import timeutils

from heat.common import context
from heat.db import engines

cfg.CONF.import_group('recovery', 'heat.common.config')


def report_interval() -> float:
    return max(1.0, float(cfg.CONF.recovery.engine_timeout) / 10)


def is_down(times: engines.Times) -> bool:
    """Tell if no engine has had both the broker and the database of late."""
    return times.reachable_at is None or bool(timeutils.is_older_than(
        times.reachable_at, 2 * report_interval() + 2))


def excused_before(cnxt: context.RequestContext) -> datetime.datetime | None:
    """Return a time such that no wait that began by then may time out yet."""
    times, grace = engines.latest_times(cnxt), cfg.CONF.recovery.time_to_report
    if times.back_at is None or not grace:
        return None
    if is_down(times):
        return timeutils.utcnow()
    return (None if timeutils.is_older_than(times.back_at, grace)
            else times.back_at)


def excuses(cnxt: context.RequestContext, began: datetime.datetime) -> bool:
    limit = excused_before(cnxt)
    return limit is not None and began < limit
