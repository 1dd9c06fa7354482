# SPDX-License-Identifier: Apache-2.0

from oslo_policy import policy

from heat.policies import base


def list_rules() -> list[policy.RuleDefault]:
    return [
        policy.DocumentedRuleDefault(
            name=f'software_runs:{action}', check_str=base.PROJECT_READER,
            scope_types=['project'], description=description,
            operations=[{'path': '/v1/{tenant_id}/software_runs' + path,
                         'method': 'GET'}])
        for action, description, path in (
            ('index', 'List the runs of deployments.', ''),
            ('show', 'Show a run and its output.', '/{run_id}'))]
