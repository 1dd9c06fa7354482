---
features:
  - |
    With ``on_unreachable: defer``, a deployment goes on without a server that
    is silent or does not fetch its run, and the server is owed that run.
    Deployment groups take ``max_failures`` and ``max_unreachable``, and their
    ``rolling_update`` policy takes ``first`` and ``batch_sizes``.
upgrade:
  - |
    With ``on_unreachable: defer``, a group of two or more servers that reaches
    none now fails; set ``max_unreachable`` to ``100%`` to let it complete, as
    in ``signals.2``. A deployment to a server that Heat does not know fails at
    once; give the server's ID. The next member stands in for one in ``first``
    that is held or unreachable.
