---
features:
  - |
    The software deployment resources take ``timeout`` and
    ``delivery_timeout``. When these or the stack's timeout end a wait, the
    reason names the server and the cause.
