---
features:
  - |
    Resources that wait for a signal or for a nested stack are woken when it
    arrives or ends, and no longer hold one of the engine's RPC threads.
    ``wait_check_interval`` sets how often a signal is looked for in case a
    wake-up is lost.
upgrade:
  - |
    Resources that wait no longer count against the engine's
    ``executor_thread_pool_size``, so that option no longer limits how many
    wait at once.
