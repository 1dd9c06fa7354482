.. -*- rst -*-

Signal a run by its URL
=======================

.. rest_method::  PUT /v1/deployment_signals/{deployment_id}

Reports the result of the one run that this URL was issued for. The server
finds the URL in the run's ``deploy_signal_id`` input. It needs no Keystone
token, and also takes POST. The body and the answers are those of
`Signal deployment`_.

A wrong token, an earlier run's token and a deleted deployment all get the
same 404.

Response Codes
--------------

.. rest_status_code:: success status.yaml

   - 200

.. rest_status_code:: error status.yaml

   - 400
   - 404
   - 405
   - 409
   - 413
   - 503

Request Parameters
------------------

.. rest_parameters:: parameters.yaml

   - deployment_id: deployment_id_url
   - token: capability_token
