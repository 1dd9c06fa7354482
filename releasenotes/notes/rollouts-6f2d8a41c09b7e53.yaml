---
features:
  - |
    A rollout's script and values are stored encrypted, and ``DELETE
    /software_rollouts/{id}`` deletes one that has ended.
  - |
    ``POST /software_rollouts`` runs a software config on up to 10,000 servers,
    with a canary, a limit on how many run at once, and a budget of errors. The
    engine carries it out with no client connected, and across restarts. A
    rollout can be listed, shown, cancelled and retried, and ``GET
    /software_runs`` takes its ID as ``rollout_id``. A project may have
    ``max_software_rollouts_per_tenant`` in progress.
upgrade:
  - |
    The new ``software_rollouts`` policy rules let a project's members start
    rollouts. Review them, and ``max_software_rollouts_per_tenant``.
