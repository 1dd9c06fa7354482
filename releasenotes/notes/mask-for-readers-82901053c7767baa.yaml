---
security:
  - |
    A user with only the ``reader`` role no longer sees input values, scripts,
    hidden parameters, or the passwords, keys and URLs of servers and handles.
    Both APIs show ``******`` in their place. Such a user could have read and
    used them until now, so consider changing them.
  - |
    A reader can no longer signal a resource. ``resource:signal`` now needs the
    ``member`` role or a stack's own user, and also applies on the CFN API.
upgrade:
  - |
    Give the ``member`` role to a program that signals, or that reads such
    values, as a reader. Or grant it ``resource:signal`` and the new rule
    ``stacks:show_secrets``. By default that rule allows whoever may update a
    stack or create a deployment.
