# SPDX-License-Identifier: Apache-2.0

"""The enrolment script, and the tokens with which machines register."""

import fcntl
import json
import os
import re
import shutil
import ssl
import subprocess
import uuid

import requests

from heat import version
from tests.agents import machines

BEGIN, AWAIT = machines.BEGIN, machines.AWAIT


class EnrolmentTest(machines.MachineTest):
    def rekey(self):
        return self.api.post(f'/software_servers/{self.server_id}/poll_url'
                             ).json()['software_server']['poll_url']

    def test_from_a_bare_machine_to_a_result_and_back(self):
        machine = machines.Machine(self)
        name = f"{uuid.uuid4().hex}';$(>{machine.home}/injected)\x1b[2J"
        script = self.openstack(f'software server register {name} --tag web')
        server, = self.api.get('/software_servers', params={
            'name': name}).json()['software_servers']
        self.server_id = server['id']
        self.addCleanup(self.api.delete, f'/software_servers/{server["id"]}')
        self.assertIn('POLL_SECONDS must be',
                      machine.enrol(script, POLL_SECONDS='0').stderr)
        self.assertEqual(0, machine.enrol(script).returncode)
        unit = machine.prefix / 'heat-agents.service'
        self.assertEqual([f'enable {unit}', 'restart heat-agents.service'],
                         machine.read('calls').splitlines()[-2:])
        if shutil.which('systemd-analyze'):
            subprocess.run(['systemd-analyze', 'verify', unit], check=True)
        self.assertEqual([unit], [path for path in machine.prefix.iterdir()
                                  if path.stat().st_mode & 0o77])
        command = re.search('^ExecStart=(.*)', unit.read_text(), re.M)[1]
        machine.process = subprocess.Popen([command], env=machine.env,
                                           stderr=subprocess.DEVNULL)
        self.assertEnds(self.deploy('echo first'), 'SUCCEEDED', 'first\n')
        shown = self.openstack(f'software server show {name}')
        for text in ('ONLINE', os.uname().nodename,
                     version.version_info.release_string()):
            self.assertIn(text, shown)
        self.assertNotIn('\x1b', shown)
        self.assertFalse((machine.home / 'injected').exists())

        # A rekey in mid-script costs neither its result nor a second run.
        path = self.deploy(BEGIN + AWAIT + 'cat "$HOME/began"')
        self.until(lambda: machine.read('began'))
        old = script
        script = self.openstack(f'software server rekey {self.server_id}')
        machine.write('go', '')
        self.until(lambda: any(machine.prefix.glob('state/*/*/result.json')))
        self.assertEqual('IN_PROGRESS', self.deployment(path)['status'])
        self.assertEqual(0, machine.enrol(script).returncode)
        self.assertEnds(path, 'SUCCEEDED', 'once\n')
        self.assertIn('no longer in use', machine.enrol(old).stderr)
        self.assertEnds(self.deploy('true'), 'SUCCEEDED')

        machine.write('agent/not-ours', '')
        subprocess.run([command, 'uninstall'], env=machine.env, check=True)
        self.assertEqual(0, machine.process.wait(60))
        self.assertEqual(['not-ours'], os.listdir(machine.prefix))

    def test_it_enrols_one_machine_and_upgrades_that(self):
        url = self.register()
        first, second = self.machine(url), machines.Machine(self)
        refused = second.enrol(self.script(url))
        self.assertEqual(1, refused.returncode)
        self.assertIn('Another machine is already server', refused.stderr)
        self.assertEqual('', second.read('calls'))
        self.expect(404, requests.get(url, timeout=60))

        path = self.deploy(BEGIN + AWAIT)
        self.until(lambda: first.read('began'))
        program = first.prefix / 'agent.pyz'
        served = program.read_bytes()
        program.write_bytes(b'older')
        self.assertEqual(0, first.enrol(self.script(url)).returncode)
        self.assertEqual(served, program.read_bytes())
        self.until(lambda: first.read('log').count('has started') == 2)
        first.write('go', '')
        self.assertEnds(path, 'SUCCEEDED')
        self.assertEqual('once\n', first.read('began'))

    def test_it_takes_over_from_the_stock_agents(self):
        url, machine = self.register(), machines.Machine(self)
        done, cut, running, waiting = paths = [
            self.deploy(BEGIN) for _path in range(4)]
        self.expect(200, requests.get(url, timeout=60))

        def record(path, suffix, content):
            machine.write('agent/state/deployed/{config_id}'.format_map(
                self.deployment(path)) + suffix, json.dumps(content))
        machine.write('agent/collect.conf', url)
        machine.write('agent/state/lock', '')
        for path in paths[:3]:
            record(path, '.json', {})
        record(done, '.notify.json', {'deploy_stdout': 'done'})
        with (machine.prefix / 'state/lock').open() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            machine.enrol(self.script(self.rekey()))
            machine.start()
            self.until(lambda: 'has started' in machine.read('log'))
            record(running, '.notify.json', {'deploy_stdout': 'late'})
        self.assertEnds(done, 'SUCCEEDED', 'done')
        self.assertEnds(cut, 'LOST')
        self.assertEnds(running, 'SUCCEEDED', 'late')
        self.assertEnds(waiting, 'SUCCEEDED')
        self.assertEqual('once\n', machine.read('began'))
        self.until(lambda: not (machine.prefix / 'collect.conf').exists())
        self.assertFalse((machine.prefix / 'state/deployed').exists())

    def test_a_private_authority_and_a_token_in_the_query(self):
        machine = machines.Machine(self)
        key, certificate = machine.home / 'key', machine.home / 'certificate'
        subprocess.run(
            ['openssl', 'req', '-x509', '-newkey', 'rsa:2048', '-nodes',
             '-subj', '/CN=test', '-addext', 'subjectAltName=IP:127.0.0.1',
             '-keyout', key, '-out', certificate], check=True,
            capture_output=True)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificate, key)
        url = re.sub('heat:(.*)@(.*)', r'\2?token=\1', self.register())
        script = self.script(machines.Relay(self, url, tls).url)
        self.assertIn('verify failed', machine.enrol(script).stderr)
        machine.enrol(script, CA_BUNDLE=str(certificate))
        machine.start()
        self.assertEnds(self.deploy('true'), 'SUCCEEDED')

        machine.kill_agent()
        (machine.prefix / 'ca.pem').unlink()
        machine.start()
        self.until(lambda: 'certificate verify failed' in machine.read('log'))


class TokenTest(machines.MachineTest):
    PATH = '/software_enrolment_tokens'

    def token(self, **fields):
        token = self.expect(200, self.api.post(self.PATH, json=fields)).json()[
            'software_enrolment_token']
        self.addCleanup(self.api.delete, f'{self.PATH}/{token["id"]}')
        return token

    def test_machines_register_themselves(self):
        tag = uuid.uuid4().hex
        script = self.openstack(
            f'software enrolment token create --uses 2 --tag {tag}')
        first, second, third = (machines.Machine(self) for _n in range(3))
        self.assertEqual(0, first.enrol(script, SERVER_NAME='a').returncode)
        # As from an image that was made after the agent was installed.
        shutil.copytree(first.prefix, second.prefix)
        self.assertEqual(0, second.enrol(script, SERVER_NAME='b').returncode)
        self.assertIn('no use left', third.enrol(script).stderr)
        servers = self.api.get('/software_servers', params={
            'tag': tag}).json()['software_servers']
        self.assertEqual(['a', 'b'], [server['name'] for server in servers])

        token, = (each for each in json.loads(self.openstack(
            'software enrolment token list -f json')) if each['tags'] == [tag])
        self.assertEqual((2, 2), (token['used'], token['uses']))
        self.openstack(f'software enrolment token revoke {token["id"]}')
        self.assertIn('has been revoked', third.enrol(script).stderr)
        for machine, server in zip((first, second), servers):
            self.server_id = server['id']
            self.addCleanup(self.api.delete,
                            f'/software_servers/{server["id"]}')
            self.assertEqual(0, machine.enrol(script).returncode)  # an upgrade
            machine.start()
            self.assertEnds(self.deploy('echo $HOME'), 'SUCCEEDED',
                            f'{machine.home}\n')
            self.assertNotIn(re.search('heat:(.*?)@', script)[1].encode(),
                             machine.files())

    def test_expiry_a_wrong_token_and_a_lost_answer(self):
        def use(url):
            return requests.post(url, timeout=60,
                                 json={'machine': 'a' * 64, 'name': 'one'})
        token = self.token()
        self.expect(404, use(token['url'].replace('@', 'x@')))
        lost, url = (self.expect(200, use(token['url'])).json()['poll_url']
                     for _try in range(2))
        self.addCleanup(self.api.delete, f'/software_servers/{url[-36:]}')
        self.assertEqual(lost[-36:], url[-36:])
        self.expect(200, requests.get(url, timeout=60))
        self.expect(409, use(token['url']))

        token = self.token(expires_in=1)
        self.until(lambda: token['id'] not in self.api.get(self.PATH).text)
        self.assertIn('expired', self.expect(404, use(token['url'])).text)

    def test_bad_requests_and_other_users(self):
        for body in ({'uses': 0}, {'expires_in': '1'}, {'tag': ['a']},
                     {'expires_in': 10 ** 9}, {'tags': ['a,b']}):
            refusal = self.expect(400, self.api.post(self.PATH, json=body))
            self.assertIn(*body, refusal.text)
        token = self.token()
        path = f'{self.PATH}/{token["id"]}'
        reader = self.neighbour('reader', self.api.get_project_id())
        listed = self.expect(200, reader.get(self.PATH)).text
        self.assertIn(token['id'], listed)
        self.assertNotIn('url', listed)
        self.expect(403, reader.post(self.PATH, json={}))
        self.expect(403, reader.delete(path))
        stranger = self.neighbour()
        self.assertNotIn(token['id'], stranger.get(self.PATH).text)
        self.expect(404, stranger.delete(path))
