---
features:
  - |
    The software deployment resources take ``no_new_deployments`` too, as
    servers do. The ``deploy_deferred`` attribute shows what is owed.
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
    On ``CFN_SIGNAL``, ``deploy_signal_verb`` is now PUT, which the agent
    retries, and the URL's path has ``waitcondition``. POST is still taken.
  - |
    On ``HEAT_SIGNAL``, ``ZAQAR_SIGNAL`` and ``TEMP_URL_SIGNAL``, each run has
    a new Keystone user or Swift object. A script must use those in its own
    run's inputs, and not keep an earlier run's.
  - |
    ``SUSPEND``, ``RESUME`` and ``DELETE`` scripts are skipped where the server
    never fetched the deployment's ``CREATE``.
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
    An earlier run's signal on ``HEAT_SIGNAL``, Swift or Zaqar can no longer
    complete the next run.
