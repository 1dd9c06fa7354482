---
fixes:
  - |
    Creating or updating a software deployment with a missing ``server_id`` or
    ``config_id``, a field that the database cannot store, or ``output_values``
    that are not a map now fails with 400, naming the field.
