.. -*- rst -*-

Poll a server's metadata by its URL
===================================

.. rest_method::  GET /v1/server_metadata/{resource_uuid}

Returns the metadata of a server whose ``software_config_transport`` is
``POLL_URL``, with its ``deployments``. The URL is in the server's
``os_collect_config`` attribute. It needs no Keystone token, and works until
the server is deleted. HEAD always answers 200.

The answer may be two seconds out of date, unless the request has
``Cache-Control: no-cache``. It never holds a run that has been withdrawn.

Response Codes
--------------

.. rest_status_code:: success status.yaml

   - 200

.. rest_status_code:: error status.yaml

   - 404
   - 405
   - 503

Request Parameters
------------------

.. rest_parameters:: parameters.yaml

   - resource_uuid: resource_uuid_url
   - token: capability_token
