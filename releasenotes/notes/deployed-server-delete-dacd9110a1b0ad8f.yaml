---
fixes:
  - |
    A deployment's ``DELETE`` action on an ``OS::Heat::DeployedServer`` is now
    waited for, with or without Nova.
upgrade:
  - |
    Deleting a stack now waits for ``DELETE`` scripts on an
    ``OS::Heat::DeployedServer``, which it used to abandon. If the server is
    gone for good, signal the waiting deployment with ``openstack stack
    resource signal``.
