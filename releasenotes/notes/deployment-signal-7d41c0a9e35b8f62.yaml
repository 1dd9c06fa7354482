---
features:
  - |
    ``POST /v1/{tenant_id}/software_deployments/{id}/signal`` reports the
    result of a software deployment. Its policy is
    ``software_deployments:signal``, which allows the project's members.
