---
upgrade:
  - |
    ``heat-manage db_sync`` now also creates tables for the runs of software
    deployments. They have their own version table,
    ``alembic_version_deployments``, and change none of Heat's other tables, so
    an older Heat can still use the database.
  - |
    Run ``db_sync`` first: ``heat-engine`` exits without the new tables. On
    MySQL they get the collation of Heat's ``stack`` table.
