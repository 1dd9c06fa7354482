# SPDX-License-Identifier: Apache-2.0

"""Whether servers are being answered, and how soon.

An API also tells the engines that it is up. Otherwise they could not tell
servers that are dead from servers that have had nowhere to poll.
"""

from collections import abc
import contextlib
import threading
import time

from keystoneauth1 import exceptions as keystone_errors
from oslo_log import log as logging
import oslo_messaging
import webob

from heat.common import context
from heat.common import exception
from heat.common.i18n import _
from heat.common import messaging
from heat.common import outages
from heat.common import request_timing
from heat.common import wsgi
from heat.rpc import api as rpc_api
from heat.rpc import software as rpc

LOG = logging.getLogger(__name__)

# Half of what os-collect-config waits for an answer.
SLOW_SECONDS = 5.0

_KEYSTONE_IS_DOWN = (keystone_errors.ConnectionError,
                     keystone_errors.DiscoveryFailure,
                     keystone_errors.HttpServerError)

_BETWEEN_REPORTS = 5


class _Lateness:
    """Tells the engines of each second in which many answers were late."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._since, self._all, self._late = 0.0, 0, 0

    def count(self, timing: request_timing.Timing) -> None:
        now = time.time()
        with self._lock:
            if now - self._since > 1:
                self._since, self._all, self._late = now, 0, 0
            self._all += 1
            self._late += (now - timing.received_at
                           > request_timing.LATE_SECONDS)
            # A single one may only have had a slow sender.
            if not (self._late == 2 and self._all <= 20):
                return
            self._late += 1
        with contextlib.suppress(*rpc.ERRORS):
            rpc.client().cast(
                context.RequestContext(is_admin=False, overwrite=False),
                'note_late')


_lateness = _Lateness()


def watch(req: wsgi.Request,
          answer: abc.Callable[[], webob.Response]) -> webob.Response:
    """Time an answer, and make one error of whatever Heat depends on."""
    path = req.path  # routing changes it
    keystone = _('Keystone did not answer.')
    with request_timing.timed() as timing:
        try:
            response = answer()
        except _KEYSTONE_IS_DOWN as error:
            raise exception.ServiceUnavailable(reason=keystone) from error
        except Exception as error:
            raise outages.explained(error)
        finally:
            _log_if_slow(req.method, path, timing)
            if timing.engine_called_at:
                _lateness.count(timing)
    if response.status_code == 503 and not timing.engine_called_at:
        # That is keystonemiddleware's own, in a format of its own.
        raise exception.ServiceUnavailable(reason=keystone)
    return response


def _log_if_slow(method: str, path: str,
                 timing: request_timing.Timing) -> None:
    now = time.time()
    if now - timing.received_at >= SLOW_SECONDS:
        called = timing.engine_called_at or now
        LOG.warning(
            'Slow answer to a server: %(method)s %(path)s spent %(auth).1f s '
            'on the request and Keystone, and %(engine).1f s on heat-engine',
            {'method': method, 'path': path, 'engine': now - called,
             'auth': called - timing.received_at})


def announce(api_name: str) -> None:
    threading.Thread(target=_keep_announcing, args=(api_name,),
                     name='presence', daemon=True).start()


def _keep_announcing(api_name: str) -> None:
    # A transport of its own, since uWSGI may yet fork this process, and one
    # that has made a call does not work in the copy.
    engine = oslo_messaging.get_rpc_client(
        messaging.get_specific_transport(None, False, []),
        oslo_messaging.Target(topic=rpc_api.ENGINE_TOPIC, version='1.0',
                              namespace=rpc.TARGET.namespace),
        timeout=_BETWEEN_REPORTS, retry=1)
    while True:
        next_at = time.monotonic() + _BETWEEN_REPORTS
        try:
            engine.call({}, 'note_api', name=api_name)
        except Exception as error:
            LOG.debug('No engine heard that this API is up: %s', error)
        time.sleep(max(0, next_at - time.monotonic()))
