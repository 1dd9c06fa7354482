---
features:
  - |
    On the convergence engine, a resource that waits for a signal or for a
    nested stack holds no thread, lock or memory, and a restart does not touch
    it. ``wait_check_interval`` sets how often Heat looks for what sends no
    news, such as the deletion of a Nova server.
upgrade:
  - |
    Resources that wait no longer count against the engine's
    ``executor_thread_pool_size``, so that option no longer limits how many
    wait at once. On the legacy engine they are checked every second, as in
    stock Heat.
