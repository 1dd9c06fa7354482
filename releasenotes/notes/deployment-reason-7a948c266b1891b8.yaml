---
fixes:
  - |
    A software deployment's ``status_reason`` is now trimmed to fit the
    database instead of failing the request, and is empty instead of ``None``
    when not given.
