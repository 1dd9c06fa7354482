---
features:
  - |
    With ``on_unreachable: defer``, a deployment goes on without a server that
    is silent or does not fetch its run, and the server is owed that run.
    Deployment groups take ``max_failures`` and ``max_unreachable``, and their
    ``rolling_update`` policy takes ``first`` and ``batch_sizes``.
