---
fixes:
  - |
    Creating or updating a software deployment with a missing ``server_id`` or
    ``config_id``, an unknown ``status`` or ``action``, or values that are not
    a map now fails with 400, naming the field.
