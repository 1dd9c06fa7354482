server_id:
  description: |
    The ID of the server.
  in: path
  required: true
  type: string
tenant_id:
  description: |
    The ID of the project.
  in: path
  required: true
  type: string
behind_query:
  description: |
    Lists only the servers that are behind, or are not.
  in: query
  required: false
  type: boolean
held_query:
  description: |
    Lists only the servers that are held, or are not.
  in: query
  required: false
  type: boolean
limit:
  description: |
    The size of the page. The default and the most is 1000.
  in: query
  required: false
  type: integer
marker:
  description: |
    The ID of the last server of the previous page.
  in: query
  required: false
  type: string
name_query:
  description: |
    Lists only the servers with exactly this name.
  in: query
  required: false
  type: string
not_tags_query:
  description: |
    Lists only the servers that have none of these tags, which commas separate.
  in: query
  required: false
  type: string
reachability_query:
  description: |
    Lists only the servers with this reachability.
  in: query
  required: false
  type: string
stack_id_query:
  description: |
    Lists only the servers of this stack and of its nested stacks.
  in: query
  required: false
  type: string
tag_query:
  description: |
    Lists only the servers with this tag. Repeat it to require several.
  in: query
  required: false
  type: string
tags_any_query:
  description: |
    Lists only the servers that have at least one of these tags, which commas
    separate.
  in: query
  required: false
  type: string
tags_query:
  description: |
    Lists only the servers that have all of these tags, which commas separate.
  in: query
  required: false
  type: string
agent_version:
  description: |
    The version of Heat's own agent on the server, or null.
  in: body
  required: true
  type: string
behind:
  description: |
    Whether a stack's deployment is owed a run on the server.
  in: body
  required: true
  type: boolean
behind_because:
  description: |
    The ``deployment_id``, ``action`` and ``code`` of each run that is owed.
  in: body
  required: true
  type: array
duplicate:
  description: |
    The ``hostname`` and ``seen_at`` of another machine that has claimed to be
    this server in the last day, or null.
  in: body
  required: true
  type: object
held:
  description: |
    Whether the server is held.
  in: body
  required: true
  type: boolean
held_at:
  description: |
    When it was held through the API, or null.
  in: body
  required: true
  type: string
held_by:
  description: |
    What holds it: ``api``, ``property``, both or neither.
  in: body
  required: true
  type: array
hold_reason:
  description: |
    Why it was held through the API, or null.
  in: body
  required: true
  type: string
hold_user_id:
  description: |
    Who held it through the API, or null.
  in: body
  required: true
  type: string
hostname:
  description: |
    The host name that Heat's own agent gives, or null.
  in: body
  required: true
  type: string
id:
  description: |
    The ID of the server.
  in: body
  required: true
  type: string
last_poll_at:
  description: |
    Its last recorded poll, or null. It may be a minute out of date.
  in: body
  required: true
  type: string
links:
  description: |
    A link to this page and, if it is full, to the ``next``.
  in: body
  required: true
  type: array
name:
  description: |
    From 1 to 255 characters, with no NUL and none beyond U+FFFF.
  in: body
  required: true
  type: string
name_update:
  description: |
    A new name, for a registered server only.
  in: body
  required: false
  type: string
poll_url:
  description: |
    The URL that enrols Heat's agent, or that the stock ``request`` collector
    polls. It is a credential.
  in: body
  required: true
  type: string
reachability:
  description: |
    ``ONLINE``, ``BUSY``, ``SILENT``, ``NEVER_POLLED`` or ``UNKNOWN``.
  in: body
  required: true
  type: string
reason:
  description: |
    Why the server is held, in at most 255 characters.
  in: body
  required: false
  type: string
resource_path:
  description: |
    Its path from the root stack, such as ``fleet/0/server``, or null.
  in: body
  required: true
  type: string
software_server:
  description: |
    The server, with the fields that the list has.
  in: body
  required: true
  type: object
software_servers:
  description: |
    The servers.
  in: body
  required: true
  type: array
stack_id:
  description: |
    The ID of its root stack, or null.
  in: body
  required: true
  type: string
stack_name:
  description: |
    The name of its root stack, or null.
  in: body
  required: true
  type: string
tags:
  description: |
    Its tags.
  in: body
  required: true
  type: array
tags_request:
  description: |
    At most 50 tags, of 1 to 60 characters with no comma, slash or NUL.
  in: body
  required: false
  type: array
transport:
  description: |
    Its ``software_config_transport``.
  in: body
  required: true
  type: string
