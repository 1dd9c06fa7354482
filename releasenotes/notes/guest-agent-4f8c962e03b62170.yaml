---
features:
  - |
    Heat has an agent of its own, which needs only Python 3.9 and is served as
    one file. It shows a script's output as it comes, stops a script at a
    cancel or a time limit, survives reboots, and runs nothing twice. Runs have
    a ``script_state``, and servers an ``agent_version``, a ``hostname`` and a
    ``duplicate``.
