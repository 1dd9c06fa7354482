# SPDX-License-Identifier: Apache-2.0

from oslo_policy import policy

from heat.policies import base

_READER, _MEMBER = base.PROJECT_READER, base.PROJECT_MEMBER


def list_rules() -> list[policy.RuleDefault]:
    return [
        policy.DocumentedRuleDefault(
            name=f'software_runs:{action}', check_str=who,
            scope_types=['project'], description=description,
            operations=[{'path': '/v1/{tenant_id}' + path,
                         'method': method}])
        for action, who, description, method, path in (
            ('index', _READER, 'List the runs of deployments.', 'GET',
             '/software_runs'),
            ('show', _READER, 'Show a run and its output.', 'GET',
             '/software_runs/{run_id}'),
            ('erase', _MEMBER, "Erase a run's output.", 'DELETE',
             '/software_runs/{run_id}/output'),
            ('rerun', _MEMBER, "Run a stack's deployments again.", 'POST',
             '/stacks/{stack_name}/{stack_id}/resources/{resource_name}'
             '/rerun'))]
