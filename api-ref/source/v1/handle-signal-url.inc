.. -*- rst -*-

Signal a wait handle by its URL
===============================

.. rest_method::  POST /v1/handle_signals/{handle_id}

Sends a signal to an ``OS::Heat::WaitConditionHandle`` whose
``signal_transport`` is ``URL_SIGNAL``. The URL is the handle's ``endpoint``
attribute. It needs no Keystone token, and also takes PUT. The signal is stored
before it is answered.

The body is empty, or a JSON object with any of the keys ``status``
(``SUCCESS``, the default, or ``FAILURE``), ``id``, ``reason`` and ``data``.
Any other body gets a 400 that names the cause, as does a signal to a suspended
handle. A wrong token and a deleted handle get the same 404.

Response Codes
--------------

.. rest_status_code:: success status.yaml

   - 200

.. rest_status_code:: error status.yaml

   - 400
   - 404
   - 405
   - 413
   - 503

Request Parameters
------------------

.. rest_parameters:: parameters.yaml

   - handle_id: handle_id_url
   - token: capability_token
