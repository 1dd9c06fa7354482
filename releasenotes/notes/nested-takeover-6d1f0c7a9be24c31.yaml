---
fixes:
  - |
    On the convergence engine, an update or rollback that overlapped an older
    operation on a nested stack or a group could cancel itself, and end with
    "Stack UPDATE cancelled". It now completes.
  - |
    A rolling update that takes over from an unfinished operation now gives
    the new definition to every member that is still in progress, in its first
    batch. It used to wait for the others to finish with the old one.
upgrade:
  - |
    The first batch of a rolling update that takes over from an unfinished one
    can exceed ``max_batch_size``, since it includes each member that is still
    in progress.
