---
upgrade:
  - |
    On Galera, Heat now sets ``wsrep_sync_wait`` for its connections, so that
    each transaction sees what other nodes have committed. With one writing
    node you may set ``[database] mysql_wsrep_sync_wait = 0`` to do without it.
