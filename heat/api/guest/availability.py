# SPDX-License-Identifier: Apache-2.0

"""Watches over the polls and signals of servers."""

from collections import abc
import time

from keystoneauth1 import exceptions as keystone_errors
from oslo_log import log as logging
import oslo_messaging
import webob

from heat.common import exception
from heat.common.i18n import _
from heat.common import outages
from heat.common import request_timing
from heat.common import wsgi

LOG = logging.getLogger(__name__)

# Half of what os-collect-config waits for an answer.
SLOW_SECONDS = 5.0

_KEYSTONE_IS_DOWN = (keystone_errors.ConnectionError,
                     keystone_errors.DiscoveryFailure,
                     keystone_errors.HttpServerError)
_ENGINE_IS_DOWN = (oslo_messaging.MessagingTimeout,
                   oslo_messaging.MessageDeliveryFailure)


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
        except _ENGINE_IS_DOWN as error:
            raise exception.ServiceUnavailable(
                reason=_('heat-engine did not answer.')) from error
        except Exception as error:
            if (isinstance(error, exception.ServiceUnavailable)
                    or not outages.caused(error)):
                raise
            raise exception.ServiceUnavailable(
                reason=_('The database did not answer.')) from error
        finally:
            _log_if_slow(req.method, path, timing)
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
