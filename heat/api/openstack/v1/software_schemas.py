# SPDX-License-Identifier: Apache-2.0

"""A schema for each body and each query about runs, rollouts and servers."""

from urllib import parse

from heat.api.openstack.v1 import deployment_fields as fields
from heat.common.i18n import _
from heat.common import wsgi
from heat.engine.software.rules import limits
from heat.engine.software.rules import states
from heat.engine.software.rules import tags

Json = fields.Json

_LONGEST_PAGE = 1000


def _only(properties: Json, *required: str) -> Json:
    """A misspelt filter would list everything, and a limit limit nothing."""
    return {'properties': properties, 'required': list(required),
            'additionalProperties': False}


def _amount(least: int) -> Json:
    digit = f'[{least}-9]'
    return {
        'type': ['integer', 'string'], 'minimum': least, 'maximum': 999999999,
        'pattern': rf'^(?=[0-9]{{1,9}}%?\Z)0*'
                   rf'({digit}[0-9]*|({digit}[0-9]?|100)%)\Z',
        'description': _('a whole number from %(least)d to 999999999, or a '
                         'percentage from "%(least)d%%" to "100%%"')
        % {'least': least}}


_FLAG = {'type': 'boolean', 'description': _('true or false')}
_FLAG_AS_TEXT = {**_FLAG, 'type': 'string', 'pattern': r'(?i)^(true|false)\Z'}
_TIME = {'type': 'string', 'description': _('a time')}
_COMMENT = {'type': ['string', 'null'], 'maxLength': 255,
            'description': _('text of at most 255 characters')}
_PAGE = {'marker': fields.ID,
         'limit': {'type': 'string', 'pattern': r'^[0-9]{1,9}\Z',
                   'description': _('a whole number')}}
_TAGS: Json = {
    'type': 'array', 'maxItems': 50,
    'items': {'type': 'string',
              'pattern': r'^[^,/\x00\ud800-\udfff]{1,60}\Z'},
    'description': _('at most 50 tags, each of 1 to 60 characters and with no '
                     'comma, slash or NUL')}
# With no tags, a filter would choose every server.
_TAG_FILTERS: Json = dict.fromkeys(tags.FILTERS, {
    **_TAGS, 'minItems': 1,
    'description': _('1 to 50 tags, each of 1 to 60 characters and with no '
                     'comma, slash or NUL')})
_SERVERS = {'type': 'array', 'minItems': 1, 'maxItems': limits.MOST_SERVERS,
            'items': {'type': 'string', 'pattern': r'^[ -~]{1,36}\Z'},
            'description': _('a list of 1 to %d server IDs')
            % limits.MOST_SERVERS}
_SECRET_INPUTS = {'type': 'array', 'items': {'type': 'string'},
                  'description': _('a list of the names of inputs')}
LIMITS = {
    **dict.fromkeys(('timeout', 'delivery_timeout', 'heartbeat_timeout'), {
        'type': 'integer', 'minimum': 1, 'maximum': 10 ** 9,
        'description': _('a positive whole number of seconds')}),
    'fail_if_lost': _FLAG}

# Deployments. Stock Heat ignores what it does not know, so these do too.

LIST_DEPLOYMENTS = {'properties': {'status': fields.WORD, **_PAGE}}
LIMIT_RUN = {'properties': {
    'signal_transport': fields.one_of(('URL_SIGNAL', 'CFN_SIGNAL',
                                       'NO_SIGNAL')),
    'secret_inputs': _SECRET_INPUTS, **LIMITS}}
START_RUN = {**LIMIT_RUN, 'required': ['signal_transport']}
RERUN = _only({'servers': _SERVERS})

# Runs

RUN_PATH = {'properties': {'run_id': fields.LONG_ID}}
LIST_RUNS = _only({
    **dict.fromkeys(('server_id', 'deployment_id', 'stack_id', 'rollout_id'),
                    fields.ID),
    'state': fields.one_of(list(states.State)), 'since': _TIME,
    'ended_since': _TIME, **_PAGE})

# Rollouts

ROLLOUT_PATH = {'properties': {'rollout_id': fields.LONG_ID}}
LIST_ROLLOUTS = _only({'status': fields.one_of(states.ROLLOUT_STATUSES),
                       **_PAGE})
RETRY_ROLLOUT = _only({
    'canary': _amount(0), 'max_parallel': _amount(1), 'max_errors': _amount(0),
    'skip_silent': _FLAG, 'comment': _COMMENT, 'request_key': fields.LONG_ID,
    **LIMITS})
CREATE_ROLLOUT = _only({
    'config_id': fields.LONG_ID,
    'servers': _SERVERS, **_TAG_FILTERS,
    'server_input_values': {
        'type': 'object', 'additionalProperties': {'type': 'object'},
        'description': _('a map of server IDs to maps of values')},
    'keep_input_values': _FLAG,
    'input_values': fields.MAP, 'secret_inputs': _SECRET_INPUTS,
    'action': fields.ACTION,
    'signal_transport': fields.one_of(('URL_SIGNAL', 'CFN_SIGNAL')),
    'keep': _FLAG, 'allow_unknown': _FLAG, **RETRY_ROLLOUT['properties'],
}, 'config_id')

# Servers

# MySQL's usual character set ends at U+FFFF.
_NAME = {'type': 'string',
         'pattern': r'^[^\x00\ud800-\udfff\U00010000-\U0010ffff]{1,255}\Z',
         'description': _('text of 1 to 255 characters, with no NUL and none '
                          'beyond U+FFFF')}
LIST_SERVERS = _only({
    'name': _NAME, 'tag': _TAGS, **_TAG_FILTERS, 'stack_id': fields.ID,
    'reachability': fields.one_of(('ONLINE', 'BUSY', 'SILENT', 'NEVER_POLLED',
                                   'UNKNOWN')),
    'held': _FLAG_AS_TEXT, 'behind': _FLAG_AS_TEXT, **_PAGE})
CREATE_SERVER = _only({'name': _NAME, 'tags': _TAGS}, 'name')
UPDATE_SERVER = _only(CREATE_SERVER['properties'])
TAG_SERVER = _only(CREATE_SERVER['properties'], 'tags')
HOLD_SERVER = _only({'reason': _COMMENT})

# Enrolment tokens

TOKEN_PATH = {'properties': {'token_id': fields.ID}}
CREATE_TOKEN = _only({
    'expires_in': {'type': 'integer', 'minimum': 1, 'maximum': 366 * 24 * 3600,
                   'description': _('a positive whole number of seconds, up '
                                    'to a year')},
    'uses': {'type': 'integer', 'minimum': 1, 'maximum': 10 ** 6,
             'description': _('a whole number from 1 to 1000000')},
    'tags': _TAGS})


def query(req: wsgi.Request, schema: Json) -> Json:
    """Return a list's parameters that are not empty, with its limit."""
    return with_limit(fields.check({
        name: value for name, value in req.params.items()
        if value or name not in schema['properties']}, schema))


def page(req: wsgi.Request, name: str, items: list[Json],
         limit: int | None) -> Json:
    """Make the answer to a list. A full page links to the next."""
    links = [{'rel': 'self', 'href': req.url}]
    if items and len(items) == limit:
        params = req.GET.copy()
        params['marker'] = items[-1]['id']
        links.append({'rel': 'next',
                      'href': f'{req.path_url}?{parse.urlencode(params)}'})
    return {name: items, 'links': links}


def with_limit(given: Json) -> Json:
    return {**given, 'limit': min(int(given.get('limit', _LONGEST_PAGE)),
                                  _LONGEST_PAGE)}
