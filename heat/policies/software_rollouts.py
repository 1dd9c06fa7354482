# SPDX-License-Identifier: Apache-2.0

from oslo_policy import policy

from heat.policies import base

_READER, _MEMBER = base.PROJECT_READER, base.PROJECT_MEMBER


def list_rules() -> list[policy.RuleDefault]:
    return [
        policy.DocumentedRuleDefault(
            name=f'software_rollouts:{action}', check_str=who,
            scope_types=['project'], description=description,
            operations=[{'path': '/v1/{tenant_id}/software_rollouts' + path,
                         'method': method}])
        for action, who, description, method, path in (
            ('index', _READER, 'List rollouts.', 'GET', ''),
            ('show', _READER, 'Show a rollout.', 'GET', '/{rollout_id}'),
            ('create', _MEMBER, 'Run a config on servers.', 'POST', ''),
            ('delete', _MEMBER, 'Delete a rollout that has ended.', 'DELETE',
             '/{rollout_id}'),
            ('cancel', _MEMBER, 'Cancel a rollout.', 'POST',
             '/{rollout_id}/cancel'),
            ('retry', _MEMBER, 'Run a rollout again where it did not succeed.',
             'POST', '/{rollout_id}/retry'))]
