---
features:
  - |
    A rollout's script and values are stored encrypted, and ``DELETE
    /software_rollouts/{id}`` deletes one that has ended.
  - |
    ``POST /software_rollouts`` runs a software config on up to 10,000 servers,
    with a canary, a limit on how many run at once, and a budget of errors. The
    engine carries it out with no client connected, and across restarts. A
    rollout can be listed, shown, cancelled and retried, and
    ``GET /software_runs`` takes its ID as ``rollout_id``. A project may have
    ``max_software_rollouts_per_tenant`` in progress.
upgrade:
  - |
    Since ``signals.2``, a rollout's ``max_errors`` is 0 unless given. Give
    ``"100%"`` to go on after any number of failures. Rollouts that have
    started keep their setting.
  - |
    A rollout whose every run was skipped is now ``FAILED``, and its command
    exits with 1. A script that is past its time limit keeps its place in
    ``max_parallel`` until it ends. A run that was never fetched is not counted
    against ``max_errors``.
  - |
    An unknown filter on the lists of rollouts and runs now gets 400. So does a
    rollout, or a deployment with ``signal_transport``, that gives no value for
    an input with no default. Give it a value or a default, which may be empty.
  - |
    The new ``software_rollouts`` policy rules let a project's members start
    rollouts. Review them, and ``max_software_rollouts_per_tenant``.
