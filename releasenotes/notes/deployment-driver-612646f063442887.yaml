---
features:
  - |
    ``no_new_deployments`` on ``OS::Nova::Server``,
    ``OS::Heat::DeployedServer`` and the software deployment resources lets a
    stack be updated or deleted without an unreachable server. The first update
    after it is unset runs what the server has missed. The ``deploy_deferred``
    attribute shows what is owed.
  - |
    The software deployment resources take ``timeout`` and
    ``delivery_timeout``. When these or the stack's timeout end a wait, the
    reason names the server and the cause.
  - |
    The software deployment resources take ``signal_transport: URL_SIGNAL``,
    which needs no Keystone user and which the agent retries while Heat is
    unavailable. It can be made the default with
    ``default_deployment_signal_transport``.
upgrade:
  - |
    Deleting a stack now waits for ``DELETE`` scripts on an
    ``OS::Heat::DeployedServer``, which it used to abandon. If the server is
    gone for good, set ``no_new_deployments`` on it first, or signal the
    waiting deployment with ``openstack stack resource signal``.
  - |
    An update no longer replaces a deployment that has failed or has been
    marked unhealthy. It runs the failed action, or ``CREATE``, again in place.
  - |
    A ``DELETE`` script that follows a failed run now gets that run's input
    values, and not those from before it.
  - |
    A deployment whose server ID is null or empty now fails at once if it would
    wait for a signal. It used to wait until the stack timed out.
  - |
    A new deployment's ID is now its resource's UUID.
fixes:
  - |
    The ``DELETE`` script of a deployment that had failed no longer undoes the
    ``CREATE`` of its replacement on the same server.
  - |
    An earlier run's signal that is still in Swift or Zaqar is discarded as the
    next run begins. It could complete that run.
