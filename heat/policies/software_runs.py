# SPDX-License-Identifier: Apache-2.0

from oslo_policy import policy

from heat.policies import base

_READER, _MEMBER = base.PROJECT_READER, base.PROJECT_MEMBER


def list_rules() -> list[policy.RuleDefault]:
    return [
        policy.DocumentedRuleDefault(
            name=f'software_runs:{action}', check_str=who,
            scope_types=['project'], description=description,
            operations=[{'path': '/v1/{tenant_id}/software_runs' + path,
                         'method': method}])
        for action, who, description, method, path in (
            ('index', _READER, 'List the runs of deployments.', 'GET', ''),
            ('show', _READER, 'Show a run and its output.', 'GET',
             '/{run_id}'),
            ('erase', _MEMBER, "Erase a run's output.", 'DELETE',
             '/{run_id}/output'))]
