# SPDX-License-Identifier: Apache-2.0

"""The calls that concern software deployments, in a namespace of their own.

An endpoint is an object with this ``target``, which is listed in the
``namespaces`` of the service that runs it. No two have a method of one name.

The two calls for signal URLs stand apart, and never change. A sender may not
try again, so during an upgrade any engine must take them from any API.
"""

from collections import abc
import contextlib
import dataclasses
from typing import Any
from typing import TypedDict

from kombu import exceptions as kombu_errors
from oslo_log import log as logging
import oslo_messaging
import tenacity

from heat.common import context
from heat.common import exception
from heat.common.i18n import _
from heat.common import messaging
from heat.common import signal_body
from heat.rpc import api as rpc_api

LOG = logging.getLogger(__name__)

TARGET = oslo_messaging.Target(namespace='software', version='1.0')
RUN_URL, HANDLE_URL = (oslo_messaging.Target(namespace=kind, version='1.0')
                       for kind in ('deployment_signals', 'handle_signals'))
_UNKNOWN_CALL = ('UnsupportedVersion', 'NoSuchMethod')
# oslo.messaging lets kombu's error through when it opens a new connection.
ERRORS = (oslo_messaging.MessagingException, kombu_errors.OperationalError)

# The ID in its path, and the digest of its token.
PollUrl = tuple[str, str]
# A server's ID, and its project's.
ServerKey = tuple[str, str]


def client(topic: str = rpc_api.ENGINE_TOPIC,
           target: oslo_messaging.Target = TARGET,
           **options: object) -> oslo_messaging.RPCClient:
    """Return a client that gives up on a broker that is down."""
    return messaging.get_rpc_client(
        topic=topic, namespace=target.namespace, version=target.version
    ).prepare(retry=1, **options)


def call(cnxt: context.RequestContext, method: str,
         target: oslo_messaging.Target = TARGET, **arguments: object) -> Any:
    with _explained(method):
        return client(target=target).call(cnxt, method, **arguments)


def call_insistently(cnxt: context.RequestContext, method: str, tries: int,
                     seconds: float, target: oslo_messaging.Target = TARGET,
                     **arguments: object) -> Any:
    """Make a call that is safe to repeat, in several tries within that time.

    An engine that dies takes the calls that it had received with it.
    """
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(
            oslo_messaging.MessagingTimeout),
        stop=tenacity.stop_after_attempt(tries), reraise=True)
    with _explained(method):
        return retrying(client(target=target, timeout=seconds / tries).call,
                        cnxt, method, **arguments)


@contextlib.contextmanager
def _explained(method: str) -> abc.Iterator[None]:
    try:
        yield
    except ERRORS as error:
        kind = getattr(error, 'exc_type', type(error).__name__)
        if kind in _UNKNOWN_CALL:
            reason = _('heat-engine is older than this API and must be '
                       'upgraded first.')
        elif isinstance(error, oslo_messaging.RemoteError):
            raise
        else:
            reason = _('heat-engine did not answer.')
        LOG.warning('%(method)s failed: %(kind)s',
                    {'method': method, 'kind': kind})
        raise exception.ServiceUnavailable(reason=reason) from error


class PollAnswer(TypedDict):
    # JSON text, which RPC carries for less than it does a map.
    metadata: str
    # The name under which a change to this answer will be in the news.
    source: str
    # Given only if the API may give this answer again, until such a change.
    quiet_server: ServerKey | None


class PollNews(TypedDict):
    batch: int
    # Sources, or None if any answer may be out of date.
    changed: list[str] | None
    # For each unverified URL that was asked about.
    valid: list[bool]


@dataclasses.dataclass(frozen=True)
class TwoReadings:
    """A signal whose body reads differently for different resources."""

    # For deployments and wait handles.
    strict: signal_body.Reading
    lenient: signal_body.Reading

    def send(self, cnxt: context.RequestContext, **arguments: object) -> Any:
        # An older engine must refuse this, and not take it for the details.
        return call(cnxt, 'signal_resource', strict=self.strict,
                    lenient=self.lenient, **arguments)
