# SPDX-License-Identifier: Apache-2.0

"""Engine calls that are versioned apart from the engine's main API.

An endpoint is an object whose ``target`` is made here, and which is listed in
the ``namespaces`` of the service that runs it.
"""

from typing import Any

from oslo_log import log as logging
import oslo_messaging

from heat.common import context
from heat.common import exception
from heat.common.i18n import _
from heat.common import messaging
from heat.rpc import api as rpc_api

LOG = logging.getLogger(__name__)

_VERSION = '1.0'
_UNKNOWN_CALL = ('UnsupportedVersion', 'NoSuchMethod')


def target(namespace: str) -> oslo_messaging.Target:
    return oslo_messaging.Target(namespace=namespace, version=_VERSION)


def client(namespace: str, topic: str = rpc_api.ENGINE_TOPIC,
           **options: object) -> oslo_messaging.RPCClient:
    """Return a client that gives up on a broker that is down."""
    return messaging.get_rpc_client(
        topic=topic, namespace=namespace, version=_VERSION).prepare(
            retry=1, **options)


def call(cnxt: context.RequestContext, namespace: str, method: str,
         **arguments: object) -> Any:
    try:
        return client(namespace).call(cnxt, method, **arguments)
    except oslo_messaging.MessagingException as error:
        kind = getattr(error, 'exc_type', type(error).__name__)
        if kind in _UNKNOWN_CALL:
            reason = _('heat-engine is older than this API and must be '
                       'upgraded first.')
        elif isinstance(error, oslo_messaging.RemoteError):
            raise
        else:
            reason = _('heat-engine did not answer.')
        LOG.warning('%(namespace)s.%(method)s failed: %(kind)s',
                    {'namespace': namespace, 'method': method, 'kind': kind})
        raise exception.ServiceUnavailable(reason=reason) from error
