# SPDX-License-Identifier: Apache-2.0

"""Capability URLs: ``BASE/KIND/ID?token=SERIES.SECRET``.

The whole token is the credential. Its series stays the same when a URL is
replaced, which tells the holder of an outdated URL from a stranger. The token
is in the query because Heat logs paths, and only digests of it cross RPC.
"""

import hashlib
import hmac
import re
import secrets
from typing import TypedDict
from urllib import parse

from keystoneauth1 import exceptions as keystone_errors
from oslo_config import cfg

from heat.common import context
from heat.common import exception
from heat.common.i18n import _

cfg.CONF.import_group('capability_urls', 'heat.common.config')

_UP_TO_VERSION = re.compile(r'(.*/v1)(/.*)?')


class Proof(TypedDict):
    series: str
    token: str


def issue(base_url: str, kind: str, entity_id: str,
          replacing: str | None = None) -> str:
    series = _token(replacing).partition('.')[0] or secrets.token_hex(16)
    return (f'{base_url}/{kind}/{entity_id}'
            f'?token={series}.{secrets.token_urlsafe(32)}')


def prove(token: str) -> Proof:
    return {'series': digest(token.partition('.')[0]),
            'token': digest(token)}


def digest_of(url: str) -> str:
    """Return what to store in place of a URL that is never shown again."""
    return prove(_token(url))['token']


def is_for(url: object, kind: str, entity_id: str) -> bool:
    return isinstance(url, str) and f'/{kind}/{entity_id}?token=' in url


def grants(url: str | None, proof: Proof) -> bool:
    """Tell whether the proof is of this URL's token."""
    return has_digest(url, proof['token'])


def has_digest(url: str | None, token_digest: str) -> bool:
    token = _token(url)
    return bool(token) and hmac.compare_digest(digest(token), token_digest)


def once_granted(url: str | None, proof: Proof) -> bool:
    """Tell whether the proof is of this URL, or of one that it replaced."""
    token = _token(url)
    return bool(token) and hmac.compare_digest(prove(token)['series'],
                                               proof['series'])


def unknown() -> Exception:
    """The one answer to a URL that is wrong, outdated or deleted."""
    error: Exception = exception.NotFound(
        _('This URL is not valid, or is no longer in use.'))
    return error


def _token(url: str | None) -> str:
    return (url or '').partition('?token=')[2]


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
