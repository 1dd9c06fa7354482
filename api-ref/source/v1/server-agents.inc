.. -*- rst -*-

=============
Server agents
=============

What Heat's own agent asks of Heat. None of these needs a Keystone token. An
``id`` is the one in the server's poll URL, and a credential is sent as that
URL's token is. A wrong one gets 404.

With its session, the agent polls ``/v1/server_metadata/{id}``, and gets
``runs``: the ``id`` and ``config_id`` of each that Heat awaits, and whether to
``stop`` it. If it sends ``X-Heat-Longest-Pause``, the answer's ``X-Heat-Pause``
gives the seconds until its next poll.

Get the enrolment script
========================

.. rest_method::  GET /v1/enrol.sh

Returns the shell script that installs the agent, which takes a poll URL or an
enrolment token's URL in the variable ``HEAT_URL``.

Response Codes
--------------

.. rest_status_code:: success status.yaml

   - 200

.. rest_status_code:: error status.yaml

   - 404

Get the agent
=============

.. rest_method::  GET /v1/agent.pyz

Returns the agent, as an archive that Python runs.

Response Codes
--------------

.. rest_status_code:: success status.yaml

   - 200

.. rest_status_code:: error status.yaml

   - 404

Open a session
==============

.. rest_method::  POST /v1/server_agents/{id}

Takes the machine's ``key`` and this boot's ``session``, each of 64 hexadecimal
digits, and its ``version`` and ``hostname``. ``was_serving`` says that this
session was the server until another displaced it. The credential is the poll
URL's token. Returns ``wait``, the seconds for which the agent must only poll.
409 means that another machine is the server.

Response Codes
--------------

.. rest_status_code:: success status.yaml

   - 200

.. rest_status_code:: error status.yaml

   - 400
   - 404
   - 409
   - 503

Claim a run
===========

.. rest_method::  POST /v1/server_agents/{id}/runs/{run_id}/claim

Takes ``claim``, of 32 hexadecimal digits, and ``takes_over``, which is true if
the agent knows that the stock agents did not start the run. Returns
``config``, which is null if this claim may not start the run, and
``is_awaited``, which tells whether Heat still expects a result.

Response Codes
--------------

.. rest_status_code:: success status.yaml

   - 200

.. rest_status_code:: error status.yaml

   - 400
   - 404
   - 503

Report output
=============

.. rest_method::  POST /v1/server_agents/{id}/runs/{run_id}/output

Takes ``outputs``, which replace those so far. ``is_taken`` is false if Heat
had no time for them, and ``X-Heat-Pause`` says when to send more.

Response Codes
--------------

.. rest_status_code:: success status.yaml

   - 200

.. rest_status_code:: error status.yaml

   - 400
   - 404
   - 413
   - 503

Report a result
===============

.. rest_method::  POST /v1/server_agents/{id}/runs/{run_id}/result

Takes ``outputs``, as in a signal, and ``interruption``, which is null or says
why the script has no verdict. Sending it again changes nothing.

Response Codes
--------------

.. rest_status_code:: success status.yaml

   - 200

.. rest_status_code:: error status.yaml

   - 400
   - 404
   - 413
   - 503
