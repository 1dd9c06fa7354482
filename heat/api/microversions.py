# SPDX-License-Identifier: Apache-2.0

"""The versions of the API, by which a client learns what a cloud has.

Every route is served whichever a request names, as it was before they had
numbers.
"""

from wsgiref import types

from microversion_parse import middleware
import webob
import webob.dec

# 1.1 has runs, servers, rollouts, enrolment tokens and reruns.
VERSIONS = ('1.0', '1.1')


def negotiated(application: types.WSGIApplication) -> types.WSGIApplication:
    @webob.dec.wsgify
    def described(req: webob.Request) -> object:
        path = req.environ.get('PATH_INFO', '')  # it may not be UTF-8
        if (req.method, path.strip('/')) != ('GET', 'v1'):
            return application
        return webob.Response(json={'version': {
            'id': 'v1.0', 'status': 'CURRENT',
            'min_version': VERSIONS[0], 'max_version': VERSIONS[-1],
            'links': [{'rel': 'self', 'href': f'{req.application_url}/v1/'},
                      {'rel': 'collection', 'href': req.application_url}]}})

    wrapped: types.WSGIApplication = middleware.MicroversionMiddleware(
        described, 'orchestration', VERSIONS)
    return wrapped
