---
features:
  - |
    ``OS::Nova::Server`` and ``OS::Heat::DeployedServer`` have a new property,
    ``no_new_deployments``. While it is set, stack operations go on without
    that server's software deployments. The update that unsets it runs each
    ``CREATE`` or ``UPDATE`` that the server has missed, once.
