---
features:
  - |
    ``GET /v1`` gives the API's microversions, and needs no token. A cloud with
    1.1 has runs, servers, rollouts, enrolment tokens and reruns. No request
    has to name a version; one that names a later version gets 406.
  - |
    Lists of runs, servers and rollouts, and pages of deployments, have
    ``links``. A full page has a ``next``.
upgrade:
  - |
    Heat now needs the library ``microversion-parse``.
