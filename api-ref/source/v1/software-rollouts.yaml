# In the path
rollout_id:
  description: |
    The UUID of the rollout.
  in: path
  required: true
  type: string
tenant_id:
  description: |
    The UUID of the project.
  in: path
  required: true
  type: string

# In the query
limit:
  description: |
    The most rollouts to return. The default, and the most that is returned, is
    1000.
  in: query
  required: false
  type: integer
marker:
  description: |
    The ID of the last rollout of the previous page.
  in: query
  required: false
  type: string
status_query:
  description: |
    Lists only the rollouts with this status.
  in: query
  required: false
  type: string

# In the body
action:
  description: |
    The action that the script runs for. The default is ``CREATE``.
  in: body
  required: false
  type: string
allow_unknown:
  description: |
    Whether an ID that is not one of the project's servers fails its own run.
    By default it gets the request refused.
  in: body
  required: false
  type: boolean
canary:
  description: |
    How many servers go first, alone. If one fails, no other starts. A number,
    or a whole percentage of the servers such as ``"10%"``, which rounds up.
    The default is 0.
  in: body
  required: false
  type: string
cancelled_by:
  description: |
    The ID of the user who cancelled it, or null.
  in: body
  required: true
  type: string
code:
  description: |
    Why it starts no more runs: ``CANARY_FAILED``, ``TOO_MANY_ERRORS``,
    ``SCRIPTS_STILL_RUNNING`` or ``ROLLOUT_CANCELLED``. While it waits for
    room, ``WAITING_FOR_QUOTA`` or ``WAITING_FOR_SCRIPTS``. Otherwise null.
  in: body
  required: true
  type: string
comment:
  description: |
    Text of at most 255 characters.
  in: body
  required: false
  type: string
config_id:
  description: |
    The UUID of the software config to run. The rollout keeps a copy of it.
  in: body
  required: true
  type: string
counts:
  description: |
    The number of its runs in each state.
  in: body
  required: true
  type: object
created_at:
  description: |
    When it was requested.
  in: body
  required: true
  type: string
delivery_timeout:
  description: |
    Seconds from publishing a run to when its server first fetches it.
  in: body
  required: false
  type: integer
ended_at:
  description: |
    When it ended, or null.
  in: body
  required: true
  type: string
fail_if_lost:
  description: |
    Whether to fail a run whose agent has moved on without answering.
  in: body
  required: false
  type: boolean
heartbeat_timeout:
  description: |
    The most seconds that a script may go without a progress note.
  in: body
  required: false
  type: integer
id:
  description: |
    The UUID of the rollout.
  in: body
  required: true
  type: string
input_values:
  description: |
    The values of the config's inputs, among them each that has no default.
    They are not shown unless ``keep_input_values`` is true.
  in: body
  required: false
  type: object
keep:
  description: |
    Whether to leave each run's deployment when it ends. The default is false.
  in: body
  required: false
  type: boolean
keep_input_values:
  description: |
    Whether the runs keep the values, with secrets masked, and not only their
    names. The default is false.
  in: body
  required: false
  type: boolean
links:
  description: |
    A link to this page and, if it is full, to the ``next``.
  in: body
  required: true
  type: array
max_errors:
  description: |
    No more runs start once more than this many have failed. A number, or a
    whole percentage of the servers such as ``"10%"``, which rounds down. The
    default is 0. A run that its server never fetched does not count.
  in: body
  required: false
  type: string
max_parallel:
  description: |
    The most runs under way at once. A number, or a whole percentage of the
    servers such as ``"10%"``, which rounds up. The default is 50.
  in: body
  required: false
  type: string
not_tags:
  description: |
    Adds the servers that have none of these tags, and pass the other filters
    of tags.
  in: body
  required: false
  type: array
request_key:
  description: |
    Text of at most 255 characters, chosen by the client. A request with the
    same key and body gets the rollout that the first one started. With another
    body it gets 409.
  in: body
  required: false
  type: string
retried_as:
  description: |
    The UUID of the rollout that retries this one, or null.
  in: body
  required: true
  type: string
retry_of:
  description: |
    The UUID of the rollout that this one retries, or null.
  in: body
  required: true
  type: string
secret_inputs:
  description: |
    The names of the inputs to mask in what Heat records, besides those that
    the config declares secret.
  in: body
  required: false
  type: array
server_input_values:
  description: |
    A map of server IDs to values of their own, which go over ``input_values``.
  in: body
  required: false
  type: object
servers:
  description: |
    From 1 to 10,000 server IDs, in the order in which they are to run.
    Give these, a filter of tags, or both.
  in: body
  required: false
  type: array
signal_transport:
  description: |
    ``URL_SIGNAL``, which is the default, or ``CFN_SIGNAL``.
  in: body
  required: false
  type: string
skip_silent:
  description: |
    Whether to skip a server that is ``SILENT`` or ``NEVER_POLLED`` at its
    turn. The default is false.
  in: body
  required: false
  type: boolean
software_rollout:
  description: |
    The rollout. It has the fields below, and those of its request except
    ``servers``, ``input_values``, ``secret_inputs``, ``allow_unknown`` and
    ``request_key``.
  in: body
  required: true
  type: object
software_rollouts:
  description: |
    The rollouts, each as it is shown alone.
  in: body
  required: true
  type: array
started_by:
  description: |
    The ID of the user who requested it.
  in: body
  required: true
  type: string
status:
  description: |
    ``IN_PROGRESS``, ``COMPLETE`` if a run succeeded and any others were
    skipped, ``FAILED`` or ``CANCELLED``.
  in: body
  required: true
  type: string
status_reason:
  description: |
    The reason in words, or null.
  in: body
  required: true
  type: string
tags:
  description: |
    Adds the servers that have all of these tags, and pass the other filters of
    tags.
  in: body
  required: false
  type: array
tags_any:
  description: |
    Adds the servers that have at least one of these tags, and pass the other
    filters of tags.
  in: body
  required: false
  type: array
timeout:
  description: |
    Seconds from publishing a run to its signal. The default is 3600.
  in: body
  required: false
  type: integer
total:
  description: |
    The number of its servers.
  in: body
  required: true
  type: integer
