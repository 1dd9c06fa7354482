---
fixes:
  - |
    A deployment group with a ``rolling_update`` policy can now lose one server
    and gain another in the same update. It used to keep the old member, with
    no server, and never deploy to the new one. Its batches also no longer
    remove a failed member, or exceed ``max_batch_size``, when it grows.
upgrade:
  - |
    A rolling update of a deployment group now removes exactly the members
    whose servers have left it, and no longer a failed member in their place.
