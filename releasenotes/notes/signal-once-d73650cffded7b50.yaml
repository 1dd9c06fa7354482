---
fixes:
  - |
    The first signal of a software deployment's run now wins, whole, even
    against another signal or a cancellation at the same moment. Outputs that a
    run does not send no longer keep an earlier run's values. A
    ``deploy_status_code`` of ``false``, and a body that says ``"status":
    "FAILURE"`` where ``status`` is not an output, now fail the deployment.
