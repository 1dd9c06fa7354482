---
features:
  - |
    ``/software_servers`` lists the servers that take software deployments,
    with whether each is polling, held or behind. It also registers a machine
    that has no stack, within ``max_software_servers_per_tenant``, tags a
    server and replaces its poll URL.
  - |
    ``PUT /software_servers/{server_id}/hold`` holds a server with no template
    change. A stack operation that is waiting for it goes on at once, and the
    first update after its release catches it up.
upgrade:
  - |
    The new ``software_servers`` policy rules let a project's members register
    and hold servers. Review them, and ``max_software_servers_per_tenant``.
