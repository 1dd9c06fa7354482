.. -*- rst -*-

================
Software servers
================

The servers of the caller's project that Heat can deliver deployments to. A
field or a filter that is unknown or not valid gets 400, which names it.

List servers
============

.. rest_method::  GET /v1/{tenant_id}/software_servers

Lists servers by name, those of stacks included.

Response Codes
--------------

.. rest_status_code:: success status.yaml

   - 200

.. rest_status_code:: error status.yaml

   - 400
   - 401
   - 403
   - 503

Request Parameters
------------------

.. rest_parameters:: software-servers.yaml

   - tenant_id: tenant_id
   - name: name_query
   - tags: tags_query
   - tags-any: tags_any_query
   - not-tags: not_tags_query
   - tag: tag_query
   - stack_id: stack_id_query
   - reachability: reachability_query
   - held: held_query
   - behind: behind_query
   - limit: limit
   - marker: marker

Response Parameters
-------------------

.. rest_parameters:: software-servers.yaml

   - software_servers: software_servers
   - links: links
   - id: id
   - name: name
   - stack_id: stack_id
   - stack_name: stack_name
   - resource_path: resource_path
   - tags: tags
   - transport: transport
   - agent_version: agent_version
   - hostname: hostname
   - duplicate: duplicate
   - last_poll_at: last_poll_at
   - reachability: reachability
   - held: held
   - held_by: held_by
   - hold_reason: hold_reason
   - held_at: held_at
   - hold_user_id: hold_user_id
   - behind: behind
   - behind_because: behind_because

Register server
===============

.. rest_method::  POST /v1/{tenant_id}/software_servers

Registers a machine that has no stack, within the quota
``max_software_servers_per_tenant``. Its ``poll_url`` is never shown again.

Response Codes
--------------

.. rest_status_code:: success status.yaml

   - 200

.. rest_status_code:: error status.yaml

   - 400
   - 401
   - 403
   - 503

Request Parameters
------------------

.. rest_parameters:: software-servers.yaml

   - tenant_id: tenant_id
   - name: name
   - tags: tags_request

Response Parameters
-------------------

.. rest_parameters:: software-servers.yaml

   - software_server: software_server
   - poll_url: poll_url

Show server
===========

.. rest_method::  GET /v1/{tenant_id}/software_servers/{server_id}

Shows a server.

Response Codes
--------------

.. rest_status_code:: success status.yaml

   - 200

.. rest_status_code:: error status.yaml

   - 401
   - 403
   - 404
   - 503

Request Parameters
------------------

.. rest_parameters:: software-servers.yaml

   - tenant_id: tenant_id
   - server_id: server_id

Response Parameters
-------------------

.. rest_parameters:: software-servers.yaml

   - software_server: software_server

Update server
=============

.. rest_method::  PATCH /v1/{tenant_id}/software_servers/{server_id}

Replaces a server's tags, or a registered server's name. PUT does the same.

Response Codes
--------------

.. rest_status_code:: success status.yaml

   - 200

.. rest_status_code:: error status.yaml

   - 400
   - 401
   - 403
   - 404
   - 503

Request Parameters
------------------

.. rest_parameters:: software-servers.yaml

   - tenant_id: tenant_id
   - server_id: server_id
   - name: name_update
   - tags: tags_request

Response Parameters
-------------------

.. rest_parameters:: software-servers.yaml

   - software_server: software_server

Delete server
=============

.. rest_method::  DELETE /v1/{tenant_id}/software_servers/{server_id}

Deletes a registered server, and cancels its open runs. A server of a stack
gets 400. One that a stack deploys to gets 409, which names the stacks.

Response Codes
--------------

.. rest_status_code:: success status.yaml

   - 204

.. rest_status_code:: error status.yaml

   - 400
   - 401
   - 403
   - 404
   - 409
   - 503

Request Parameters
------------------

.. rest_parameters:: software-servers.yaml

   - tenant_id: tenant_id
   - server_id: server_id

Replace poll URL
================

.. rest_method::  POST /v1/{tenant_id}/software_servers/{server_id}/poll_url

Gives a server a new poll URL, and ends the old one. Its unanswered runs get
new signal URLs too. Nothing is replaced or run again. A server of a stack that
has never used ``POLL_URL`` gets 400.

Response Codes
--------------

.. rest_status_code:: success status.yaml

   - 200

.. rest_status_code:: error status.yaml

   - 400
   - 401
   - 403
   - 404
   - 503

Request Parameters
------------------

.. rest_parameters:: software-servers.yaml

   - tenant_id: tenant_id
   - server_id: server_id

Response Parameters
-------------------

.. rest_parameters:: software-servers.yaml

   - software_server: software_server
   - poll_url: poll_url

Hold server
===========

.. rest_method::  PUT /v1/{tenant_id}/software_servers/{server_id}/hold

Holds a server, as its property ``no_new_deployments`` does. A stack operation
that is waiting for it goes on at once. To hold it again changes only the
reason.

Response Codes
--------------

.. rest_status_code:: success status.yaml

   - 200

.. rest_status_code:: error status.yaml

   - 400
   - 401
   - 403
   - 404
   - 503

Request Parameters
------------------

.. rest_parameters:: software-servers.yaml

   - tenant_id: tenant_id
   - server_id: server_id
   - reason: reason

Response Parameters
-------------------

.. rest_parameters:: software-servers.yaml

   - software_server: software_server

Release server
==============

.. rest_method::  DELETE /v1/{tenant_id}/software_servers/{server_id}/hold

Ends a hold that was made through the API. The next update of each stack runs
what the server has missed.

Response Codes
--------------

.. rest_status_code:: success status.yaml

   - 204

.. rest_status_code:: error status.yaml

   - 401
   - 403
   - 404
   - 503

Request Parameters
------------------

.. rest_parameters:: software-servers.yaml

   - tenant_id: tenant_id
   - server_id: server_id
