---
fixes:
  - |
    On the legacy engine, the ``CFN_SIGNAL`` URL of a deployment that is being
    replaced is no longer refused.
