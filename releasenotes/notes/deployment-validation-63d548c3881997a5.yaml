---
fixes:
  - |
    Creating or updating a software deployment with a missing ``server_id`` or
    ``config_id``, a field that the database cannot store, or ``output_values``
    that are not a map now fails with 400, naming the field.
upgrade:
  - |
    Requests about software deployments that used to end in 500, or to store
    ``output_values`` that were not a map, now get 400.
