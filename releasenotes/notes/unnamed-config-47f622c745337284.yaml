---
fixes:
  - |
    A software config without a name no longer stops other deployments to the
    same server.
