---
features:
  - |
    Listing software deployments takes ``status``, ``limit`` and ``marker``.
