# SPDX-License-Identifier: Apache-2.0

from oslo_policy import policy

from heat.policies import base

_ONE = '/{server_id}'


def list_rules() -> list[policy.RuleDefault]:
    return [
        policy.DocumentedRuleDefault(
            name=f'software_servers:{action}',
            check_str=(base.PROJECT_READER if method == 'GET'
                       else base.PROJECT_MEMBER),
            scope_types=['project'], description=description,
            operations=[{'path': '/v1/{tenant_id}/software_servers' + path,
                         'method': method}])
        for action, description, method, path in (
            ('index', 'List the servers that take deployments.', 'GET', ''),
            ('show', 'Show a server.', 'GET', _ONE),
            ('create', 'Register a server that has no stack.', 'POST', ''),
            ('update', "Change a server's tags or name.", 'PATCH', _ONE),
            ('delete', 'Delete a registered server.', 'DELETE', _ONE),
            ('replace_poll_url', "Replace a server's poll URL.", 'POST',
             _ONE + '/poll_url'),
            ('hold', 'Hold a server.', 'PUT', _ONE + '/hold'),
            ('release', 'Release a server.', 'DELETE', _ONE + '/hold'))]
