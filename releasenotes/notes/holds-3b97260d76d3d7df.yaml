---
features:
  - |
    ``no_new_deployments`` on ``OS::Nova::Server``,
    ``OS::Heat::DeployedServer`` and the software deployment resources lets a
    stack be updated or deleted without an unreachable server. The first update
    after it is unset runs what the server has missed. The ``deploy_deferred``
    attribute shows what is owed.
