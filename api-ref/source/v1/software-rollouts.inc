.. -*- rst -*-

=================
Software rollouts
=================

A rollout runs one software config on many servers. The engine carries it out,
and its results are in the history of runs. A project sees only its own
rollouts, and a server's user sees none.

Create rollout
==============

.. rest_method::  POST /v1/{tenant_id}/software_rollouts

Starts a rollout, and answers without waiting for it. A field that is not
listed here gets 400, and so does a project that already has its most rollouts
in progress, 100 by default.

Response Codes
--------------

.. rest_status_code:: success status.yaml

   - 200

.. rest_status_code:: error status.yaml

   - 400
   - 401
   - 403
   - 409
   - 503

Request Parameters
------------------

.. rest_parameters:: software-rollouts.yaml

   - tenant_id: tenant_id
   - config_id: config_id
   - servers: servers
   - tags: tags
   - tags-any: tags_any
   - not-tags: not_tags
   - input_values: input_values
   - server_input_values: server_input_values
   - keep_input_values: keep_input_values
   - secret_inputs: secret_inputs
   - canary: canary
   - max_parallel: max_parallel
   - max_errors: max_errors
   - skip_silent: skip_silent
   - timeout: timeout
   - delivery_timeout: delivery_timeout
   - heartbeat_timeout: heartbeat_timeout
   - fail_if_lost: fail_if_lost
   - comment: comment
   - request_key: request_key
   - action: action
   - signal_transport: signal_transport
   - keep: keep
   - allow_unknown: allow_unknown

Response Parameters
-------------------

.. rest_parameters:: software-rollouts.yaml

   - software_rollout: software_rollout
   - id: id
   - status: status
   - code: code
   - status_reason: status_reason
   - total: total
   - counts: counts
   - created_at: created_at
   - ended_at: ended_at
   - started_by: started_by
   - cancelled_by: cancelled_by
   - retry_of: retry_of
   - retried_as: retried_as

List rollouts
=============

.. rest_method::  GET /v1/{tenant_id}/software_rollouts

Lists rollouts, newest first. An unknown filter gets 400.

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

.. rest_parameters:: software-rollouts.yaml

   - tenant_id: tenant_id
   - status: status_query
   - limit: limit
   - marker: marker

Response Parameters
-------------------

.. rest_parameters:: software-rollouts.yaml

   - software_rollouts: software_rollouts
   - links: links

Show rollout
============

.. rest_method::  GET /v1/{tenant_id}/software_rollouts/{rollout_id}

Shows a rollout, with the fields that its creation answers with.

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

.. rest_parameters:: software-rollouts.yaml

   - tenant_id: tenant_id
   - rollout_id: rollout_id

Response Parameters
-------------------

.. rest_parameters:: software-rollouts.yaml

   - software_rollout: software_rollout

Cancel rollout
==============

.. rest_method::  POST /v1/{tenant_id}/software_rollouts/{rollout_id}/cancel

Cancels the queued runs and withdraws those under way. Only Heat's own
agent stops a script that has started. A large rollout may still be
``IN_PROGRESS`` in the answer, and one that has ended stays as it is.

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

.. rest_parameters:: software-rollouts.yaml

   - tenant_id: tenant_id
   - rollout_id: rollout_id

Response Parameters
-------------------

.. rest_parameters:: software-rollouts.yaml

   - software_rollout: software_rollout

Retry rollout
=============

.. rest_method::  POST /v1/{tenant_id}/software_rollouts/{rollout_id}/retry

Starts a new rollout of the same script and values, on the servers where this
one did not succeed. A field that is not given stays as it was. A rollout that
is in progress, has been retried or has nothing to retry gets 409.

Response Codes
--------------

.. rest_status_code:: success status.yaml

   - 200

.. rest_status_code:: error status.yaml

   - 400
   - 401
   - 403
   - 404
   - 409
   - 503

Request Parameters
------------------

.. rest_parameters:: software-rollouts.yaml

   - tenant_id: tenant_id
   - rollout_id: rollout_id
   - canary: canary
   - max_parallel: max_parallel
   - max_errors: max_errors
   - skip_silent: skip_silent
   - timeout: timeout
   - delivery_timeout: delivery_timeout
   - heartbeat_timeout: heartbeat_timeout
   - fail_if_lost: fail_if_lost
   - comment: comment
   - request_key: request_key

Response Parameters
-------------------

.. rest_parameters:: software-rollouts.yaml

   - software_rollout: software_rollout

Delete rollout
==============

.. rest_method::  DELETE /v1/{tenant_id}/software_rollouts/{rollout_id}

Deletes a rollout, with its copy of the script and values. Its runs stay in the
history. One that has not ended gets 409.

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

.. rest_parameters:: software-rollouts.yaml

   - tenant_id: tenant_id
   - rollout_id: rollout_id
