---
features:
  - |
    On the convergence engine, a stack that is waiting for deployments, wait
    conditions or nested stacks now survives the restart or death of its
    engine, and an outage of the database or the message broker. A stack that
    cannot safely be resumed fails promptly instead of staying in progress. See
    the ``[recovery]`` options and ``heat-manage supervisor``.
upgrade:
  - |
    A stopping engine no longer waits for resources that are only waiting. An
    engine worker that is silent for ``[recovery] engine_timeout`` seconds has
    its work taken over, and stops if it comes back. Convergence stacks that
    were left in progress before the upgrade are resumed or, if past their
    timeout, marked as failed. Set ``[recovery] max_attempts = 0`` to keep the
    earlier behaviour.
