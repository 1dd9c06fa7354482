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
  - |
    The ``signal_transport`` of a software deployment made through the API may
    also be ``CFN_SIGNAL`` or ``NO_SIGNAL``.
  - |
    Listing software deployments takes ``status``, ``limit`` and ``marker``.
upgrade:
  - |
    Upgrade heat-engine before the APIs. A new API that meets an old engine
    answers the new requests with 503.
