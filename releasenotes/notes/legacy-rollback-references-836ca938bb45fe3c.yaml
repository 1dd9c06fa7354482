---
fixes:
  - |
    On the legacy engine, when a rollback restores a resource that had been
    replaced, the resources that depend on it get its ID and attributes, not
    those of the replacement.
upgrade:
  - |
    On the legacy engine, a rollback can now update or replace resources that
    it used to leave referring to a deleted replacement.
