# SPDX-License-Identifier: Apache-2.0

"""Reading a signal to a resource whose type is not known yet."""

from typing import Any

from oslo_serialization import jsonutils
import webob.exc

from heat.api.middleware import signal_reader
from heat.common import signal_body
from heat.common import wsgi
from heat.rpc import two_readings


class Deserializer(wsgi.JSONRequestDeserializer):
    def signal(self, req: Any) -> dict[str, Any]:
        received = signal_reader.receive(req)
        strict = received.reading()
        lenient = received.refusal or self._as_always(req)
        if 'details' in strict and strict == lenient:
            return {'body': strict['details']}
        return {'body': two_readings.Body(strict, lenient)}

    update_waitcondition = signal

    def _as_always(self, req: Any) -> signal_body.Reading:
        try:
            return {'details':
                    jsonutils.to_primitive(self.default(req).get('body'))}
        except (webob.exc.HTTPBadRequest, RecursionError) as error:
            return signal_body.unreadable(error)
