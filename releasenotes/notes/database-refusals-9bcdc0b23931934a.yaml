---
fixes:
  - |
    On MySQL and MariaDB, data that is too large for ``max_allowed_packet``
    gets 413 or fails its stack at once, naming the limit. It used to be
    retried as if the database were down.
  - |
    An emoji in a name, an ID or a status gets 400 where the tables are
    ``utf8mb3``, and no longer 500.
