# SPDX-License-Identifier: Apache-2.0

"""Errors for servers, in the CFN API's format but with a telling status.

The agent retries or gives up by the status alone.
"""

from heat.api.aws import exception as aws_exception
from heat.api.middleware import fault
from heat.common import exception
from heat.common.i18n import _

_WITH_OWN_STATUS = (exception.NotFound, exception.ServiceUnavailable,
                    exception.SignalRefused)


class GuestError(aws_exception.HeatAPIException):
    explanation = _('The request was not carried out')

    def __init__(self, error: exception.HeatException) -> None:
        self.title = type(error).__name__.removesuffix('_Remote')
        self.code = fault.FaultWrapper.error_map[self.title].code
        self.err_type = 'Server' if self.code >= 500 else 'Sender'
        # XML has no way to hold most control characters.
        text = str(error.message).encode('unicode_escape').decode()
        super().__init__(detail=text)


def render(error: Exception) -> Exception:
    if isinstance(error, _WITH_OWN_STATUS):
        return GuestError(error)
    mapped: Exception = aws_exception.map_remote_error(error)
    return mapped
