# SPDX-License-Identifier: Apache-2.0

from oslo_policy import policy

from heat.policies import base

_PATH = '/v1/{tenant_id}/software_enrolment_tokens'


def list_rules() -> list[policy.RuleDefault]:
    return [
        policy.DocumentedRuleDefault(
            name=f'software_enrolment_tokens:{action}', check_str=role,
            scope_types=['project'], description=description,
            operations=[{'path': _PATH + path, 'method': method}])
        for action, role, description, method, path in (
            ('index', base.PROJECT_READER, 'List enrolment tokens.', 'GET',
             ''),
            ('create', base.PROJECT_MEMBER,
             'Make a token with which machines register themselves.', 'POST',
             ''),
            ('delete', base.PROJECT_MEMBER, 'Revoke an enrolment token.',
             'DELETE', '/{token_id}'))]
