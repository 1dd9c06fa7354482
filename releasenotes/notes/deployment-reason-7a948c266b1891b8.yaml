---
fixes:
  - |
    A software deployment's ``status_reason`` is now trimmed to fit the
    database instead of failing the request, and is empty instead of ``None``
    when not given.
upgrade:
  - |
    A software deployment that is created with no ``status_reason`` has an
    empty one, and no longer the text ``None``.
