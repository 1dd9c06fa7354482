.. -*- rst -*-

==================
Deployment signals
==================

Signal deployment
=================

.. rest_method::  POST /v1/{tenant_id}/software_deployments/{deployment_id}/signal

Reports the result of a deployment's current run. The body is a JSON object,
which may also hold the outputs that the config declares. An empty body is a
success.

200 means that the result is stored. The first signal wins: the same result
again gets 200, and a different one gets 409.

A body whose ``deploy_status`` is ``IN_PROGRESS`` is a progress note, and does
not end the run. It gets 409 if the run has ended, so that a script can stop.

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
   - 413
   - 503

Request Parameters
------------------

.. rest_parameters:: parameters.yaml

   - tenant_id: tenant_id
   - deployment_id: deployment_id_url
   - deploy_status: deployment_signal_status
   - deploy_status_reason: deployment_signal_status_reason
   - deploy_status_code: deployment_signal_code
   - deploy_stdout: deployment_signal_text
   - deploy_stderr: deployment_signal_text
