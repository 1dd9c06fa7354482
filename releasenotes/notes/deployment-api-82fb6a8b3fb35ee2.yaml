---
features:
  - |
    ``GET /v1/{tenant_id}/software_runs`` lists who ran what, where, and with
    what result, in stacks and outside them. ``GET
    /v1/{tenant_id}/software_runs/{id}`` adds a run's outputs and transitions.
    Their policies are ``software_runs:index`` and ``software_runs:show``.
  - |
    A software deployment made through the API can now run and report back.
    Give ``signal_transport`` (``URL_SIGNAL``, ``CFN_SIGNAL`` or ``NO_SIGNAL``)
    when creating it, or when updating it to start a new run.
  - |
    ``POST /v1/{tenant_id}/software_deployments/{id}/signal`` reports the
    result of a software deployment. Its policy is
    ``software_deployments:signal``.
  - |
    Listing software deployments takes ``status``, ``limit`` and ``marker``.
upgrade:
  - |
    Upgrade heat-engine before the APIs. A new API that meets an old engine
    answers the new requests with 503.
