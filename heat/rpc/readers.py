# SPDX-License-Identifier: Apache-2.0

"""Passing the engine's answers through its masking, for a mere reader."""

from collections import abc
from typing import Any

from heat.common import context
from heat.rpc import software as software_rpc

# These tell only of Heat itself, or give names and states. Any other call is
# masked, so that a new one is safe unasked.
_HARMLESS = frozenset((
    'count_stacks', 'find_physical_resource', 'generate_template',
    'get_revision', 'identify_stack', 'list_resource_types', 'list_stacks',
    'list_template_functions', 'list_template_versions', 'resource_schema'))


def masked(cnxt: context.RequestContext, answer: Any, method: str = '',
           stack_identity: abc.Mapping[str, str] | None = None) -> Any:
    if not (answer and method not in _HARMLESS
            and getattr(cnxt, 'gets_masked_answers', False)):
        return answer
    return software_rpc.call(
        cnxt, 'mask', answer=answer,
        stack_id=stack_identity and stack_identity['stack_id'])
