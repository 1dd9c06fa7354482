---
features:
  - |
    A script can report progress with a signal whose ``deploy_status`` is
    ``IN_PROGRESS``. Deployments show the latest note as ``progress``.
  - |
    Deployments take ``heartbeat_timeout``, which fails a run that has gone
    silent, and ``fail_if_lost``, which fails one whose agent has moved on
    without signalling.
  - |
    The reason of a stack whose deployment failed names the server, and ends
    with the last lines of the script's stderr.
upgrade:
  - |
    A signal whose ``deploy_status`` is ``IN_PROGRESS`` no longer completes a
    deployment, unless its config declares an output of that name.
  - |
    Set ``stderr_in_status_reasons`` to false to keep scripts' stderr out of
    status reasons, and so out of events, notifications and logs.
