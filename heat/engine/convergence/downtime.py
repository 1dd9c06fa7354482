# SPDX-License-Identifier: Apache-2.0

"""The time that servers get to report, after they could not reach Heat."""

import dataclasses
import datetime

from oslo_config import cfg
from oslo_utils import timeutils

from heat.common import context
from heat.db.software import engines
from heat.db.software import models
from heat.db.software import resources as db_resources

cfg.CONF.import_group('recovery', 'heat.common.config')

# Three of an API's reports.
_API_SILENCE = datetime.timedelta(seconds=15)
# Once one report is missing, time limits wait to see whether it is an outage.
_API_LATE = datetime.timedelta(seconds=7)
# An API that stays away while the other is up has been switched off.
_RETIRED_AFTER = datetime.timedelta(hours=1)
_LONG_AGO = datetime.datetime(2000, 1, 1)


def report_interval() -> float:
    return max(1.0, float(cfg.CONF.recovery.engine_timeout) / 10)


def is_down(times: engines.Times) -> bool:
    """Tell if no engine has had both the broker and the database of late."""
    return times.reachable_at is None or bool(timeutils.is_older_than(
        times.reachable_at, 2 * report_interval() + 2))


@dataclasses.dataclass(frozen=True)
class Outage:
    began: datetime.datetime
    # The present moment, if it goes on.
    ended: datetime.datetime

    def excuses_silence(self, heard_at: datetime.datetime,
                        now: datetime.datetime, seconds: float) -> bool:
        """A server that was not yet silent gets its time again afterwards."""
        return max(self.began - heard_at,
                   now - self.ended).total_seconds() <= seconds


def _last_outage(api: models.Api, now: datetime.datetime,
                 silence: datetime.timedelta = _API_SILENCE) -> Outage:
    if now - api.heard_at <= silence:
        return Outage(api.down_at, api.back_at)
    # Servers may not have got through between two that are this close.
    is_relapse = (api.heard_at - api.back_at).total_seconds() < (
        cfg.CONF.server_silent_after)
    return Outage(api.down_at if is_relapse else api.heard_at, now)


def note_api(cnxt: context.RequestContext, name: str) -> None:
    """Record that a server's request to that API would get through."""
    now = timeutils.utcnow()
    api = next((api for api in engines.apis(cnxt) if api.name == name), None)
    if api and now - api.heard_at < datetime.timedelta(seconds=1):
        return  # another of its processes has just said so
    # Before its first report there was an upgrade, of unknown length.
    outage = _last_outage(api, now) if api else Outage(
        _LONG_AGO, engines.latest_times(cnxt).back_at or _LONG_AGO)
    db_resources.merge(cnxt, models.Api(
        name=name, heard_at=now, down_at=outage.began, back_at=outage.ended))


def outages(cnxt: context.RequestContext,
            silence: datetime.timedelta = _API_SILENCE) -> list[Outage]:
    """List the last time that each API could not serve, for any cause."""
    apis, now = engines.apis(cnxt), timeutils.utcnow()
    up_since = min((api.back_at for api in apis
                    if now - api.heard_at <= _API_SILENCE), default=now)
    return [_last_outage(api, now, silence) for api in apis
            if now - max(api.heard_at, up_since) < _RETIRED_AFTER]


def excused_before(cnxt: context.RequestContext) -> datetime.datetime | None:
    """Return a time such that no wait that began by then may time out yet."""
    times, grace = engines.latest_times(cnxt), cfg.CONF.recovery.time_to_report
    if times.back_at is None or not grace:
        return None
    back_at: datetime.datetime = (
        timeutils.utcnow() if is_down(times) else
        max([times.back_at,
             *(outage.ended for outage in outages(cnxt, _API_LATE))]))
    return None if timeutils.is_older_than(back_at, grace) else back_at


def excuses(cnxt: context.RequestContext, began: datetime.datetime) -> bool:
    limit = excused_before(cnxt)
    return limit is not None and began < limit
