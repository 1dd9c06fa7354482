# In the path
resource_name_url:
  description: |
    The resource name.
  in: path
  required: true
  type: string
run_id:
  description: |
    The UUID of the run.
  in: path
  required: true
  type: string
stack_id_url:
  description: |
    The stack ID.
  in: path
  required: true
  type: string
stack_name_url:
  description: |
    The stack name.
  in: path
  required: true
  type: string
tenant_id:
  description: |
    The UUID of the project.
  in: path
  required: true
  type: string
deployment_id_query:
  description: |
    Lists only the runs of this deployment.
  in: query
  required: false
  type: string
ended_since:
  description: |
    A time as for ``since``. Lists only the runs that ended from then on.
  in: query
  required: false
  type: string
limit:
  description: |
    The most runs to return. The default, and the most that is returned, is
    1000.
  in: query
  required: false
  type: integer
marker:
  description: |
    The ID of the last run of the previous page.
  in: query
  required: false
  type: string
rollout_id_query:
  description: |
    Lists only the runs of this rollout, from its last server to its first.
  in: query
  required: false
  type: string
server_id_query:
  description: |
    Lists only the runs on this server.
  in: query
  required: false
  type: string
since:
  description: |
    A time in ISO 8601, which is in UTC unless it names a zone. Lists only the
    runs from that time on.
  in: query
  required: false
  type: string
stack_id_query:
  description: |
    Lists only the runs in this stack and its nested stacks.
  in: query
  required: false
  type: string
state_query:
  description: |
    Lists only the runs in this state.
  in: query
  required: false
  type: string
action:
  description: |
    The action that the script runs for, such as ``CREATE``.
  in: body
  required: true
  type: string
code:
  description: |
    A code that never changes, or null while the run is out. A run is owed
    because of ``HELD``, ``WOULD_REPLACE``, ``NOT_REACHED``, ``NOT_STARTED``,
    ``UNHEALTHY``, ``UNREACHABLE``, ``FAILURE_TOLERATED`` or ``RERUN``. Its
    result came
    from ``SIGNAL``, ``LATE_SIGNAL``, ``NO_SIGNAL``, ``SET_BY_USER`` or, if an
    older Heat stored it, ``IMPORTED``. It has no result because of
    ``TIMEOUT``, ``DELIVERY_TIMEOUT``, ``HEARTBEAT_TIMEOUT``,
    ``AGENT_MOVED_ON``, ``INTERRUPTED``, ``STACK_TIMEOUT``,
    ``STACK_STOPPED``, ``NEWER_RUN``,
    ``NOT_NEEDED``, ``WOULD_UNDO``, ``NEVER_CREATED``, ``DEPLOYMENT_DELETED``
    or ``SERVER_DELETED``. A rollout also uses ``SILENT``, ``NO_ROUTE``,
    ``REFUSED``, ``CANARY_FAILED``, ``TOO_MANY_ERRORS``,
    ``SCRIPTS_STILL_RUNNING`` and ``ROLLOUT_CANCELLED``. A later release may
    add codes.
  in: body
  required: true
  type: string
config:
  description: |
    The script that it ran, with secrets masked, or null.
  in: body
  required: true
  type: string
config_id:
  description: |
    The UUID of the config that the server is given, by which its agent knows
    the run. It is null if the run was never published.
  in: body
  required: true
  type: string
created_at:
  description: |
    When the run was first recorded.
  in: body
  required: true
  type: string
deployment_id:
  description: |
    The UUID of its deployment, which may have been deleted.
  in: body
  required: true
  type: string
ended_at:
  description: |
    When the run ended, or null.
  in: body
  required: true
  type: string
ended_by:
  description: |
    ``server``, ``heat``, a user's ID, or null.
  in: body
  required: true
  type: string
erased_at:
  description: |
    When the run's output was erased, or null.
  in: body
  required: true
  type: string
erased_by:
  description: |
    The ID of the user who erased it, or null.
  in: body
  required: true
  type: string
exit_code:
  description: |
    The script's ``deploy_status_code`` if that was a whole number, or null.
  in: body
  required: true
  type: integer
id:
  description: |
    The UUID of the run.
  in: body
  required: true
  type: string
input_values:
  description: |
    The values that it was given, with secrets masked, or null.
  in: body
  required: true
  type: object
links:
  description: |
    A link to this page and, if it is full, to the ``next``.
  in: body
  required: true
  type: array
output_cut:
  description: |
    The names of the outputs of which only the end was kept: by default, the
    last 64 KiB. The latest result of a deployment is shown whole.
  in: body
  required: true
  type: array
output_values:
  description: |
    The outputs that the run reported, with secrets masked, or null. With
    Heat's own agent, they grow while the script runs.
  in: body
  required: true
  type: object
progress:
  description: |
    The last progress note that the script sent, or null.
  in: body
  required: true
  type: string
progress_at:
  description: |
    When the last progress note came, or null.
  in: body
  required: true
  type: string
published_at:
  description: |
    When the run was published to its server, or null.
  in: body
  required: true
  type: string
reason:
  description: |
    Why the run ended, in words that may change, or null.
  in: body
  required: true
  type: string
resource_name:
  description: |
    The name of the deployment's resource, or null outside a stack.
  in: body
  required: true
  type: string
rollout_id:
  description: |
    The UUID of the rollout that made the run, or null.
  in: body
  required: true
  type: string
script_state:
  description: |
    What Heat's own agent is doing about the run: ``RUNNING``, ``STOPPING``,
    ``STOPPED`` or ``ENDED``. It is null if no such agent has taken it.
  in: body
  required: true
  type: string
served_at:
  description: |
    When a poll first fetched the run, or null. Heat does not see a fetch from
    Swift or Zaqar.
  in: body
  required: true
  type: string
server_id:
  description: |
    The ID of the server.
  in: body
  required: true
  type: string
server_name:
  description: |
    The name of the server, or null if Heat does not know it.
  in: body
  required: true
  type: string
servers:
  description: |
    The IDs of the servers to run on. The default is all that are not held.
  in: body
  required: false
  type: array
software_run:
  description: |
    The run, with the fields that it has in a list and those below.
  in: body
  required: true
  type: object
software_runs:
  description: |
    The runs, each with the fields below. Times are in ISO 8601, in UTC.
  in: body
  required: true
  type: array
stack_id:
  description: |
    The UUID of the stack that has the deployment, or null.
  in: body
  required: true
  type: string
started_by:
  description: |
    The ID of the user who started the run, or null if an older Heat did.
  in: body
  required: true
  type: string
started_by_name:
  description: |
    The name of the user who started it, or null.
  in: body
  required: true
  type: string
state:
  description: |
    ``QUEUED``, ``DEFERRED``, ``PUBLISHED`` or ``SERVED``, or once it has
    ended, ``SUCCEEDED``, ``FAILED``, ``TIMED_OUT``, ``LOST``, ``CANCELLED``,
    ``SUPERSEDED`` or ``SKIPPED``.
  in: body
  required: true
  type: string
transitions:
  description: |
    Each state that the run has entered, oldest first, with its ``state``,
    ``code``, ``by`` and ``at``.
  in: body
  required: true
  type: array
