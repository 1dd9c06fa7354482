.. -*- rst -*-

=============
Software runs
=============

A run is one execution of a deployment on its server, made or still owed. Runs
outlive their deployments and stacks, for 30 days by default. A project sees only
its own, and a server's user sees none.

List runs
=========

.. rest_method::  GET /v1/{tenant_id}/software_runs

Lists runs, newest first. A run takes its place in that order when it is
published or, until then, when it is created. An unknown filter gets 400.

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

.. rest_parameters:: software-runs.yaml

   - tenant_id: tenant_id
   - server_id: server_id_query
   - deployment_id: deployment_id_query
   - stack_id: stack_id_query
   - rollout_id: rollout_id_query
   - state: state_query
   - since: since
   - ended_since: ended_since
   - limit: limit
   - marker: marker

Response Parameters
-------------------

.. rest_parameters:: software-runs.yaml

   - software_runs: software_runs
   - links: links
   - id: id
   - deployment_id: deployment_id
   - config_id: config_id
   - server_id: server_id
   - server_name: server_name
   - stack_id: stack_id
   - resource_name: resource_name
   - rollout_id: rollout_id
   - action: action
   - state: state
   - code: code
   - reason: reason
   - exit_code: exit_code
   - progress: progress
   - started_by: started_by
   - started_by_name: started_by_name
   - ended_by: ended_by
   - created_at: created_at
   - published_at: published_at
   - served_at: served_at
   - progress_at: progress_at
   - ended_at: ended_at
   - erased_at: erased_at
   - erased_by: erased_by
   - script_state: script_state

Show run
========

.. rest_method::  GET /v1/{tenant_id}/software_runs/{run_id}

Shows a run, with its script, values, outputs and transitions.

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

.. rest_parameters:: software-runs.yaml

   - tenant_id: tenant_id
   - run_id: run_id

Response Parameters
-------------------

.. rest_parameters:: software-runs.yaml

   - software_run: software_run
   - output_values: output_values
   - output_cut: output_cut
   - transitions: transitions
   - config: config
   - input_values: input_values

Response Example
----------------

.. literalinclude:: samples/run-show-response.json
   :language: javascript

Erase a run's output
====================

.. rest_method::  DELETE /v1/{tenant_id}/software_runs/{run_id}/output

Erases a run's outputs and progress note, and a reason that could quote them.
The record stays, with who erased it. A run that has not ended gets 409.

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

.. rest_parameters:: software-runs.yaml

   - tenant_id: tenant_id
   - run_id: run_id

Run a deployment again
======================

.. rest_method::  POST /v1/{tenant_id}/stacks/{stack_name}/{stack_id}/resources/{resource_name}/rerun

Starts an update of the stack that runs this deployment or group again, and
changes only what its outputs affect. The answer has the new runs as
``software_runs``, as a list gives them. A stack that is busy, or that needs
other repairs, gets 409, and so does a server that is held.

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

.. rest_parameters:: software-runs.yaml

   - tenant_id: tenant_id
   - stack_name: stack_name_url
   - stack_id: stack_id_url
   - resource_name: resource_name_url
   - servers: servers
