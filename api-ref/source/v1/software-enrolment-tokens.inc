.. -*- rst -*-

================
Enrolment tokens
================

List enrolment tokens
=====================

.. rest_method::  GET /v1/{tenant_id}/software_enrolment_tokens

Lists those that have not expired, oldest first.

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

.. rest_parameters:: software-enrolment-tokens.yaml

   - tenant_id: tenant_id

Response Parameters
-------------------

.. rest_parameters:: software-enrolment-tokens.yaml

   - software_enrolment_tokens: software_enrolment_tokens
   - id: id
   - tags: tags
   - uses: uses
   - used: used
   - created_at: created_at
   - created_by: created_by
   - expires_at: expires_at

Create enrolment token
======================

.. rest_method::  POST /v1/{tenant_id}/software_enrolment_tokens

Makes a token with which machines register themselves as servers.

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

.. rest_parameters:: software-enrolment-tokens.yaml

   - tenant_id: tenant_id
   - expires_in: expires_in
   - uses: uses
   - tags: tags

Response Parameters
-------------------

.. rest_parameters:: software-enrolment-tokens.yaml

   - software_enrolment_token: software_enrolment_token
   - url: url

Revoke enrolment token
======================

.. rest_method::  DELETE /v1/{tenant_id}/software_enrolment_tokens/{token_id}

Deletes a token. The servers that it registered stay.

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

.. rest_parameters:: software-enrolment-tokens.yaml

   - tenant_id: tenant_id
   - token_id: token_id

Use enrolment token
===================

.. rest_method::  POST /v1/enrolment_tokens/{token_id}

This is the token's ``url``. It takes a ``name``, and ``machine``, a secret of
64 hexadecimal digits, and returns a new server's ``poll_url``. Until that
server has polled, the same machine can ask again at no cost.

Response Codes
--------------

.. rest_status_code:: success status.yaml

   - 200

.. rest_status_code:: error status.yaml

   - 400
   - 404
   - 409
   - 503
