# SPDX-License-Identifier: Apache-2.0

"""Finding out whether a handle can still be signalled."""

import datetime
from typing import TYPE_CHECKING
from typing import TypeAlias
from urllib import parse

from oslo_log import log as logging
from oslo_utils import timeutils

from heat.common.i18n import _

if TYPE_CHECKING:
    from heat.engine.resources import wait_condition

_Handle: TypeAlias = 'wait_condition.BaseWaitConditionHandle'

LOG = logging.getLogger(__name__)

# The default of Keystone's [credential] auth_ttl, which it does not publish.
_SIGNATURE_LIFE = datetime.timedelta(minutes=15)


def with_expiry(message: str, handle: _Handle) -> str:
    """Add to a timeout's message that the credential has expired, if so."""
    stored = handle.data()
    if stored.get('token') and _is_refused(handle, stored['token']):
        return _("%s. The handle's token has expired, so it cannot be used "
                 "to signal; a URL_SIGNAL handle does not expire") % message
    if _is_too_old(stored.get('ec2_signed_url') or ''):
        return _("%s. The handle's signed URL has expired, unless Keystone "
                 "allows more than its default of 15 minutes; a new "
                 "handle's URL does not expire") % message
    return message


def _is_refused(handle: _Handle, token: str) -> bool:
    try:
        return not handle.keystone().is_token_valid(token)
    except Exception as error:
        # The timeout is the news, and must not be hidden by this.
        LOG.warning('Could not check the token of %(handle)s: %(kind)s',
                    {'handle': handle.name, 'kind': type(error).__name__})
        return False


def _is_too_old(url: str) -> bool:
    signed = parse.parse_qs(parse.urlsplit(url).query).get('Timestamp')
    return signed is not None and bool(timeutils.is_older_than(
        signed[0], _SIGNATURE_LIFE.total_seconds()))
