---
features:
  - |
    An input can be declared ``secret: true``. Such a value, one from a hidden
    parameter and the credentials of a run are masked in its reason, its
    progress notes and its history.
  - |
    A software deployment now has ``run_id``, ``run_state`` and a
    ``diagnosis``. That says whether its server has polled, was served the run,
    has no way to signal, or sent a signal that was refused, and whether a user
    answered in its place.
  - |
    Heat keeps a record of every run of a software deployment.
    ``run_history_days`` (30) bounds its age, and ``run_output_bytes`` (64 KiB)
    what is kept of each output of a past run.
upgrade:
  - |
    A server's result that comes after its run has timed out or been cancelled
    is now stored and answered with 200, so a deployment can go from ``FAILED``
    to ``COMPLETE``. Read the run's ``code``, ``LATE_SIGNAL``, to tell.
  - |
    A signal with no exit code now fails its deployment if its ``status`` is
    any word but ``SUCCESS``, ``SUCCEEDED``, ``COMPLETE`` or ``OK``. Send
    ``deploy_status_code``, or declare ``status`` as an output.
  - |
    A new run is refused if it would take its server's list of deployments past
    ``max_deployment_bytes_per_server`` (15 MiB), or past what the database or
    the agent can take. Room is kept for ``DELETE`` runs.
  - |
    A ``deploy_status_code`` of ``false``, and a signal that says ``"status":
    "FAILURE"`` where ``status`` is not an output, now fail the deployment.
    Outputs that a run does not send no longer keep an earlier run's values.
  - |
    A deployment in a stack whose run ends with no result no longer shows the
    outputs of the run before. Its dependents keep them.
  - |
    Deleting a server now fails the deployments that are waiting for it, which
    used to stay ``IN_PROGRESS``.
fixes:
  - |
    A deployment no longer waits or fails because its server is being updated
    or has many other deployments.
  - |
    A run is stored and published to its server in one transaction, so an
    engine that dies cannot leave one that the server never sees.
  - |
    The first signal of a run now wins, whole, even against another signal or a
    cancellation at the same moment.
  - |
    A failed push of a server's deployments to Swift or Zaqar is retried every
    10 seconds. It used to be lost, or to fail the request.
  - |
    A ``Number`` or ``Boolean`` input for the ``script`` hook is published as
    text. It used to crash the hook.
