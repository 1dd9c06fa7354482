# SPDX-License-Identifier: Apache-2.0

"""Capability URLs: ``SCHEME://heat:SERIES.SECRET@HOST/PATH/KIND/ID``.

The password is the token, and the whole credential. Clients send it in a
header, which web servers do not log. Where that header does not reach Heat,
the URL ends in ``?token=SERIES.SECRET`` instead.

The series stays the same when a URL is replaced, which tells the holder of an
outdated URL from a stranger. Only digests of a token cross RPC.
"""

import contextlib
import functools
import hashlib
import hmac
import re
import secrets
import time
from typing import TypedDict
from urllib import parse

from keystoneauth1 import exceptions as keystone_errors
from oslo_config import cfg
from oslo_log import log as logging
import requests

from heat.common import config
from heat.common import context
from heat.common import exception
from heat.common.i18n import _

LOG = logging.getLogger(__name__)

# Both APIs answer here with whether they got an Authorization header.
HEADER_CHECK = '/authorization_check'
_SECONDS_BETWEEN_CHECKS = 60
_last_checked: dict[str, bool] = {}
_TOKEN = re.compile(r'://heat:([^@/]+)@|\?token=(.+)')
_UP_TO_VERSION = re.compile(r'(.*/v1)(/.*)?')


class Proof(TypedDict):
    series: str
    token: str


def issue(base_url: str, kind: str, entity_id: str,
          replacing: str | None = None) -> str:
    series = token_of(replacing).partition('.')[0] or secrets.token_hex(16)
    token = f'{series}.{secrets.token_urlsafe(32)}'
    url = f'{base_url}/{kind}/{entity_id}'
    if _passes_header(base_url, time.monotonic() // _SECONDS_BETWEEN_CHECKS):
        return _with_password(url, token)
    return f'{url}?token={token}'


def _with_password(url: str, password: str) -> str:
    return url.replace('://', f'://heat:{password}@', 1)


@functools.lru_cache(16)
def _passes_header(base_url: str, period: float) -> bool:
    """Ask the API, since mod_wsgi keeps the header back unless told not to."""
    with contextlib.suppress(OSError):
        status = requests.head(
            _with_password(base_url + HEADER_CHECK, 'check'), timeout=2,
            **config.get_ssl_options('heat')).status_code
        if status < 500:
            _last_checked[base_url] = status == 204
    # In doubt, a URL that is logged is better than one that does not work.
    if not (passes := _last_checked.get(base_url, False)):
        LOG.warning('%s cannot be reached, or does not get the Authorization '
                    'header. So tokens go in the query, which web servers '
                    'log. For mod_wsgi, set "WSGIPassAuthorization On".',
                    base_url)
    return passes


def prove(token: str) -> Proof:
    return {'series': digest(token.partition('.')[0]),
            'token': digest(token)}


def digest_of(url: str) -> str:
    """Return what to store in place of a URL that is never shown again."""
    return prove(token_of(url))['token']


def is_for(url: object, kind: str, entity_id: str) -> bool:
    return (isinstance(url, str) and bool(token_of(url))
            and url.partition('?')[0].endswith(f'/{kind}/{entity_id}'))


def grants(url: str | None, proof: Proof) -> bool:
    """Tell whether the proof is of this URL's token."""
    return has_digest(url, proof['token'])


def has_digest(url: str | None, token_digest: str) -> bool:
    token = token_of(url)
    return bool(token) and hmac.compare_digest(digest(token), token_digest)


def once_granted(url: str | None, proof: Proof) -> bool:
    """Tell whether the proof is of this URL, or of one that it replaced."""
    token = token_of(url)
    return bool(token) and hmac.compare_digest(prove(token)['series'],
                                               proof['series'])


def unknown() -> Exception:
    """The one answer to a URL that is wrong, outdated or deleted."""
    error: Exception = exception.NotFound(
        _('This URL is not valid, or is no longer in use.'))
    return error


def token_of(url: str | None) -> str:
    found = _TOKEN.search(url or '')
    return found[1] or found[2] if found else ''


def digest(text: str) -> str:
    return hashlib.sha256(text.encode('utf-8', 'replace')).hexdigest()


def check_enabled() -> None:
    if not cfg.CONF.capability_urls.enabled:
        raise exception.NotSupported(
            feature=_('With [capability_urls] disabled, this transport'))


def api_url(cnxt: context.RequestContext) -> str:
    """Return the base for URLs on heat-api, as a server reaches it."""
    return _base(cnxt, cfg.CONF.capability_urls.api_url, 'orchestration',
                 '[capability_urls] api_url')


def cfn_url(cnxt: context.RequestContext) -> str:
    """Return the base for URLs on heat-api-cfn."""
    configured = (cfg.CONF.heat_waitcondition_server_url
                  or cfg.CONF.heat_metadata_server_url)
    return _base(cnxt, configured, 'cloudformation',
                 'heat_waitcondition_server_url')


def _base(cnxt: context.RequestContext, configured: str | None, service: str,
          option: str) -> str:
    check_enabled()
    try:
        url = configured or cnxt.clients.client_plugin('heat').url_for(
            service_type=service, endpoint_type='publicURL')
    except keystone_errors.CatalogException:
        raise exception.NotSupported(
            feature=_('With no public %(service)s endpoint and no '
                      '%(option)s, this transport')
            % {'service': service, 'option': option})
    parts = parse.urlsplit(url.rstrip('/'))
    versioned = _UP_TO_VERSION.fullmatch(parts.path)
    path = versioned[1] if versioned else f'{parts.path}/v1'
    return f'{parts.scheme}://{parts.netloc}{path}'
