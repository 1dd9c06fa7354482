# SPDX-License-Identifier: Apache-2.0

"""Telling the engine that this API is up.

Otherwise it could not tell servers that are dead from servers that have had
nowhere to poll.
"""

import threading
import time

from oslo_log import log as logging
import oslo_messaging

from heat.common import messaging
from heat.rpc import api as rpc_api

LOG = logging.getLogger(__name__)

_SECONDS = 5


def announce(api_name: str) -> None:
    threading.Thread(target=_keep_announcing, args=(api_name,),
                     name='presence', daemon=True).start()


def _keep_announcing(api_name: str) -> None:
    # A transport of its own, since uWSGI may yet fork this process, and one
    # that has made a call does not work in the copy.
    engine = oslo_messaging.get_rpc_client(
        messaging.get_specific_transport(None, False, []),
        oslo_messaging.Target(topic=rpc_api.ENGINE_TOPIC, version='1.0',
                              namespace='server_metadata'),
        timeout=_SECONDS, retry=1)
    while True:
        next_at = time.monotonic() + _SECONDS
        try:
            engine.call({}, 'note_api', name=api_name)
        except Exception as error:
            LOG.debug('No engine heard that this API is up: %s', error)
        time.sleep(max(0, next_at - time.monotonic()))
