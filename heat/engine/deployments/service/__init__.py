# SPDX-License-Identifier: Apache-2.0

"""The operations on runs. Each is one transaction.

Callers decide who may do what; nothing here checks a project.
"""

from heat.engine.deployments import limits
from heat.engine.deployments.service import plain
from heat.engine.deployments.service import records
from heat.engine.deployments.service import removal
from heat.engine.deployments.service import signals
from heat.engine.deployments.service import starting
from heat.engine.deployments.service import waiting

LIMITS = limits.NAMES
Limits = starting.Limits
CANCELLED = waiting.CANCELLED

Target = records.Target
record = records.record
describe = records.describe
describe_all = records.describe_all
is_withdrawn = records.is_withdrawn

Request = starting.Request
Queued = starting.Queued
start = starting.start
start_queued = starting.start_queued
defer = starting.defer
skip = starting.skip
drop_deferred = starting.drop_deferred
mark_healthy = starting.mark_healthy
adopt = starting.adopt

serve = waiting.serve
lose = waiting.lose
republish = waiting.republish
replace_signal_urls = waiting.replace_signal_urls
cancel = waiting.cancel
time_out = waiting.time_out
set_limits = waiting.set_limits

signal = signals.signal
take_fetched_signal = signals.take_fetched_signal
takes_signal = signals.takes_signal

create_plain = plain.create_plain
update_plain = plain.update_plain

delete = removal.delete
skip_unless_created = removal.skip_unless_created
erase_output = removal.erase_output
retire = removal.retire
delete_server = removal.delete_server
