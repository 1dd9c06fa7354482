# SPDX-License-Identifier: Apache-2.0

"""The schemas of requests for software deployments, and their check.

The description of a field says what it must be, for an error to quote.
"""

from collections import abc
from typing import Any

import jsonschema

from heat.common import exception
from heat.common.i18n import _

Json = dict[str, Any]

STATUSES = ('IN_PROGRESS', 'COMPLETE', 'FAILED')
_ACTIONS = ('INIT', 'CREATE', 'UPDATE', 'DELETE', 'SUSPEND', 'RESUME',
            'ROLLBACK', 'ADOPT', 'SNAPSHOT', 'CHECK', 'RESTORE')


def one_of(values: abc.Sequence[str]) -> Json:
    return {'enum': list(values),
            'description': _('one of %s') % ', '.join(values)}


def _storable(length: int) -> str:
    """Match what fits a column: no NUL, and no half of a surrogate pair."""
    return r'^[^\x00\ud800-\udfff]{1,%d}\Z' % length


def _identifier(length: int) -> Json:
    return {'type': 'string', 'pattern': _storable(length),
            'description': _('an ID of at most %d characters') % length}


ID, LONG_ID, ACTION = _identifier(36), _identifier(255), one_of(_ACTIONS)
MAP = {'type': 'object', 'description': _('a map')}
WORD = {'type': ['string', 'number', 'boolean'], 'pattern': _storable(255),
        'description': _('text of at most 255 characters')}

_COMMON = {'config_id': LONG_ID, 'status': WORD, 'action': WORD}
CREATE: Json = {'required': ['config_id', 'server_id'], 'properties': {
    **_COMMON, 'server_id': ID, 'stack_user_project_id': _identifier(64)}}
UPDATE: Json = {'properties': {**_COMMON, 'output_values': MAP}}
# With a signal_transport Heat starts a run, and so acts on these fields.
# Without one it only keeps them for the caller.
_RUN: Json = {'properties': {
    'input_values': MAP, 'status': one_of(STATUSES),
    # heat-tempest-plugin's interoperability tests send ACTION0 and ACTION1.
    'action': {'description': ACTION['description'], 'anyOf': [
        ACTION, {'type': 'string', 'pattern': r'^ACTION[0-9]{1,9}\Z'}]}}}


def without_blanks(given: abc.Mapping[str, Any]) -> Json:
    """Clients send an empty value for a field that they leave unset."""
    return {name: value for name, value in given.items()
            if value not in (None, '', [], {})}


def check(given: Any, schema: Json) -> Json:
    """Return a body or a query, or refuse it by the name of a field."""
    if not isinstance(given, dict):
        raise exception.Invalid(reason=_('the body must be a JSON object.'))
    fields = schema['properties']
    for error in jsonschema.Draft7Validator(schema).iter_errors(given):
        if error.validator == 'additionalProperties':
            raise exception.Invalid(
                reason=_('%(field)a is not one of %(known)s.') % {
                    'field': min(given.keys() - fields)[:60],
                    'known': ', '.join(fields)})
        name = error.path[0] if error.path else next(
            name for name in schema['required'] if name not in given)
        raise exception.Invalid(
            reason=_('"%(field)s" must be %(expected)s.')
            % {'field': name, 'expected': fields[name]['description']})
    return given


def _check_body(body: Json, schema: Json) -> None:
    if body.get('signal_transport'):
        check(without_blanks(body), _RUN)
    check(without_blanks(body), schema)


def check_create(body: Json) -> None:
    _check_body(body, CREATE)


def check_update(body: Json) -> None:
    _check_body(body, UPDATE)
