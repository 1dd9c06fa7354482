---
features:
  - |
    ``DELETE /v1/{tenant_id}/software_runs/{id}/output`` erases what a run
    printed. Its policy is ``software_runs:erase``.
  - |
    ``GET /v1/{tenant_id}/software_runs`` lists who ran what, where, and with
    what result, in stacks and outside them. ``GET
    /v1/{tenant_id}/software_runs/{id}`` adds a run's outputs and transitions.
    Their policies are ``software_runs:index`` and ``software_runs:show``.
