# SPDX-License-Identifier: Apache-2.0

"""Making, revoking and using the tokens by which machines register."""

import datetime
import hmac
from typing import Any
import uuid

from oslo_log import log as logging
from oslo_utils import timeutils

from heat.common import capability
from heat.common import context
from heat.common import exception
from heat.common.i18n import _
from heat.common import timeutils as heat_timeutils
from heat.db import api as db_api
from heat.db.software import enrolment_tokens as db_tokens
from heat.db.software import servers as db_servers
from heat.engine.software import explain
from heat.engine.software import polls
from heat.engine.software import servers
from heat.rpc import software as rpc

LOG = logging.getLogger(__name__)

Context = context.RequestContext
Json = dict[str, Any]

_KIND = 'enrolment_tokens'
_MOST = 1000


def _describe(token: db_tokens.Token) -> Json:
    return {'id': token.id, 'tags': token.tags, 'uses': token.uses,
            'used': token.used, 'created_by': token.created_by,
            'created_at': heat_timeutils.isotime(token.created_at),
            'expires_at': heat_timeutils.isotime(token.expires_at)}


def create(cnxt: Context, expires_in: int, uses: int, tags: list[str]) -> Json:
    db_tokens.prune(cnxt)
    if len(db_tokens.current(cnxt, project_id=cnxt.project_id)) >= _MOST:
        raise exception.RequestLimitExceeded(message=_(
            'A project can have %d enrolment tokens. Revoke some.') % _MOST)
    token_id, base_url = str(uuid.uuid4()), capability.api_url(cnxt)
    url, now = capability.issue(base_url, _KIND, token_id), timeutils.utcnow()
    token = db_tokens.Token(
        id=token_id, project_id=cnxt.project_id, base_url=base_url, tags=tags,
        token_digest=capability.digest_of(url), uses=uses, used=0,
        created_at=now, created_by=explain.caller(cnxt),
        expires_at=now + datetime.timedelta(seconds=expires_in))
    db_tokens.add(cnxt, token)
    return {**_describe(token), 'url': url}


def use(cnxt: Context, url: rpc.PollUrl, machine: str, name: str) -> str:
    """Register a machine, and return its poll URL."""
    token = next(iter(db_tokens.current(cnxt, id=url[0])), None)
    if not (token and hmac.compare_digest(token.token_digest, url[1])):
        raise exception.NotFound(_('This enrolment token has expired, has '
                                   'been revoked, or is not valid.'))
    cnxt.project_id = token.project_id
    # So a machine that did not hear the answer can ask again, for nothing.
    server_id = str(uuid.uuid5(uuid.UUID(token.id), machine))
    poll_url = capability.issue(token.base_url, polls.KIND, server_id)
    _register(cnxt, token, server_id, poll_url, name)
    LOG.info('Enrolment token %(token)s registered server %(server)s',
             {'token': token.id, 'server': server_id})
    return poll_url


@db_api.retry_on_db_error
@db_api.context_manager.writer
def _register(cnxt: Context, token: db_tokens.Token, server_id: str,
              poll_url: str, name: str) -> None:
    if server := db_servers.registered(cnxt, server_id):
        if not db_servers.update(
                cnxt, server, {'token_digest': capability.digest_of(poll_url)},
                last_poll_at=None):
            raise exception.ServerTaken(server=server_id)
    elif db_tokens.use(cnxt, token.id):
        servers.add(cnxt, server_id, poll_url, name, token.tags or [])
    else:
        raise exception.RequestLimitExceeded(message=_(
            'This enrolment token has no use left.'))


class Endpoint:
    target = rpc.TARGET

    @context.request_context
    def create_enrolment_token(self, cnxt: Context, **fields: Any) -> Json:
        return create(cnxt, **fields)

    @context.request_context
    def list_enrolment_tokens(self, cnxt: Context) -> list[Json]:
        return list(map(_describe,
                        db_tokens.current(cnxt, project_id=cnxt.project_id)))

    @context.request_context
    def revoke_enrolment_token(self, cnxt: Context, token_id: str) -> None:
        if not (token_id.isascii() and db_tokens.delete(cnxt, token_id)):
            raise exception.NotFound(
                _('Enrolment token with id %a not found') % token_id)

    @context.request_context
    def use_enrolment_token(self, cnxt: Context, url: rpc.PollUrl,
                            machine: str, name: str) -> str:
        return use(cnxt, url, machine, name)
