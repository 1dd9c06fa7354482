# SPDX-License-Identifier: Apache-2.0

"""Bodies that clients send to a deployment, and what each must lead to."""

JSON = 'application/json'
FORM = 'application/x-www-form-urlencoded'
_FAILURE = '{"deploy_status_code": 7, "deploy_stdout": "größe\n"}'
_BYTES = _FAILURE.replace('\n', '\\n').encode()

# Label, body, content type. Each is a failure with this output.
OUTPUT = 'größe\n'
FAILURES = (
    ('plain', _BYTES, JSON),
    ('byte order mark', b'\xef\xbb\xbf' + _BYTES, JSON),
    ('leading newline', b'\n' + _BYTES, JSON),
    ('raw newline', _FAILURE.encode(), JSON),
    ("curl's default type", _BYTES, FORM),
    ('no type', _BYTES, None),
    ('charset', _BYTES, 'Application/JSON; charset=UTF-8'),
    ('PowerShell file', _FAILURE.encode('utf-16'), FORM),
)

SUCCESSES = (
    ('empty', b'', JSON),
    ('code as text', b'{"deploy_status_code": " 0 "}', JSON),
)

# The same, with the status that refuses it.
REFUSED = (
    ('list', b'[' + _BYTES + b']', JSON, 400),
    ('truncated', _BYTES[:-9], JSON, 400),
    ('not JSON', b'failed', 'text/plain', 400),
    ('form', b'deploy_status_code=1', FORM, 400),
    ('two results', _BYTES[:-1] + b', "deploy_status_code": 0}', JSON, 400),
    ('nested', b'{"a":' * 100000, JSON, 400),
    ('large', b'{"deploy_stdout": "' + b'x' * 3000000 + b'"}', JSON, 413),
)


class BodyChecks:
    """For a route. start() gives a sender and a deployment's path."""

    def test_failures(self):
        for label, body, content_type in FAILURES:
            send, path = self.start()
            self.expect(200, send(body, content_type))
            found = self.deployment(path)
            self.assertEqual('FAILED', found['status'], label)
            self.assertEqual(OUTPUT, found['output_values']['deploy_stdout'])

    def test_a_chunked_body_is_read_whole_or_refused(self):
        send, path = self.start()
        response = send(iter([_BYTES[:9], _BYTES[9:]]), JSON)
        # Apache answers 411 by itself. Behind others, Heat asks for a length.
        self.assertIn(
            (response.status_code, self.deployment(path)['status']),
            ((200, 'FAILED'), (411, 'IN_PROGRESS'), (400, 'IN_PROGRESS')))
        if response.status_code == 400:
            self.assertIn('Content-Length', response.text)

    def test_output_that_is_not_utf_8_does_not_cost_the_result(self):
        send, path = self.start()
        self.expect(200, send(_FAILURE.encode('latin-1'), JSON))
        found = self.deployment(path)
        self.assertEqual(('FAILED', 'gr\ufffd\ufffde\n'), (
            found['status'], found['output_values']['deploy_stdout']))

    def test_successes(self):
        for label, body, content_type in SUCCESSES:
            send, path = self.start()
            self.expect(200, send(body, content_type))
            self.assertEqual('COMPLETE', self.deployment(path)['status'],
                             label)

    def test_refusals_leave_the_run_waiting(self):
        send, path = self.start()
        for label, body, content_type, status in REFUSED:
            response = self.expect(status, send(body, content_type))
            self.assertIn('The signal was not stored', response.text, label)
            self.assertIn(self.error_type, response.headers['Content-Type'])
        self.assertEqual('IN_PROGRESS', self.deployment(path)['status'])
        self.expect(200, send(b'{}', JSON))
