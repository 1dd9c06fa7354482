# SPDX-License-Identifier: Apache-2.0

"""What a user who may only read gets to see of the engine's answers.

Some parts are masked whole, for what they are. The rest loses the secrets of
its tree of stacks, since a template can put those anywhere.
"""

from collections import abc
import functools
from typing import Any

from heat.common import context
from heat.common import masking
from heat.db import stack_secrets
from heat.db import stack_trees
from heat.engine import hidden_values
from heat.engine.software import secrecy
from heat.rpc import api as rpc_api
from heat.rpc import software as software_rpc

_WHOLE = frozenset((
    'input_values', 'output_values', 'resource_data', 'resource_properties',
    'os-collect-config', 'os_collect_config'))
# Nothing says any longer which of a deleted stack's values were secret.
_WHOLE_ONCE_DELETED = _WHOLE | {'parameters', 'parameter_defaults',
                                'properties'}
# The APIs build on these, so a secret that happens to match must not show.
_AS_THEY_ARE = frozenset((
    rpc_api.STACK_ID, rpc_api.STACK_NAME, rpc_api.STACK_ACTION,
    rpc_api.STACK_STATUS, rpc_api.STACK_CREATION_TIME,
    rpc_api.STACK_UPDATED_TIME, rpc_api.RES_ID, rpc_api.RES_NAME,
    rpc_api.RES_TYPE, rpc_api.RES_ACTION, rpc_api.RES_STATUS,
    rpc_api.RES_NESTED_STACK_ID, rpc_api.EVENT_ID, rpc_api.EVENT_TIMESTAMP,
    rpc_api.EVENT_ROOT_STACK_ID))
_OF_A_CONFIG = {'config', 'inputs', 'options', 'creation_time'}


class Endpoint:
    target = software_rpc.TARGET

    @context.request_context
    def mask(self, cnxt: context.RequestContext, answer: Any,
             stack_id: str | None) -> Any:
        view = _View(cnxt)
        if isinstance(answer, list):
            return [view.of(item, stack_id) for item in answer]
        return view.of(answer, stack_id)


class _View:
    def __init__(self, cnxt: context.RequestContext) -> None:
        self._cnxt = cnxt
        self._rules = functools.cache(self._rules_of_stack)
        self._masker = functools.cache(self._masker_of_tree)

    def of(self, item: Any, stack_id: str | None) -> Any:
        kept = {}
        # In a template or an environment, the same words are the user's own.
        if isinstance(item, dict) and rpc_api.STACK_ID in item:
            stack_id = item[rpc_api.STACK_ID]['stack_id']
            kept = {key: item[key] for key in _AS_THEY_ARE.intersection(item)}
        whole, masker = self._rules(stack_id)
        masked = masker.value(_without_parts(item, whole))
        return {**masked, **kept} if kept else masked

    def _rules_of_stack(self, stack_id: str | None
                        ) -> tuple[abc.Set[str], masking.Masker]:
        if stack_id is None:
            return _WHOLE, masking.Masker()
        is_deleted = stack_secrets.is_deleted(self._cnxt, stack_id)
        return (_WHOLE_ONCE_DELETED if is_deleted else _WHOLE,
                self._masker(stack_trees.root(self._cnxt, stack_id)))

    def _masker_of_tree(self, root: str) -> masking.Masker:
        hidden = hidden_values.of_tree(self._cnxt, root)
        return masking.Masker([
            *hidden.values, *hidden.pieces(),
            *stack_secrets.redacted_data(self._cnxt, root),
            *(secret for body in stack_secrets.deployed_configs(self._cnxt,
                                                                root)
              for secret in secrecy.in_config(body))])


def _without_parts(value: Any, whole: abc.Set[str]) -> Any:
    if isinstance(value, list):
        return [_without_parts(item, whole) for item in value]
    if not isinstance(value, dict):
        return value
    if _OF_A_CONFIG <= value.keys():
        # Its script may have been derived from any value.
        whole = whole | {'config', 'options', 'value', 'default'}
    return {key: masking.everything(item) if key in whole else _without_parts(
        # The attribute "config" may hold a secret in YAML or MIME.
        item, whole | {'config'} if key == rpc_api.RES_ATTRIBUTES else whole)
        for key, item in value.items()}
