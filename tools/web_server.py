# SPDX-License-Identifier: Apache-2.0

"""A sandbox's APIs on uWSGI behind Apache, laid out as devstack does.

heat-api is also there on mod_wsgi. Debian's packages for all this start no
service. Their Python must be of the same version as this one.
"""

from collections import abc
import contextlib
import pathlib
import shutil
import sys
import sysconfig
import tempfile

import requests
import tenacity

from heat_sandbox import cloud as sandbox_cloud
from heat_sandbox import configs
from heat_sandbox import pinned
from heat_sandbox import processes
from heat_sandbox import settings
from tools import services

_ROOT = pathlib.Path(__file__).resolve().parents[1]
# What the manual advises is what is tested.
_ADVICE = _ROOT / 'doc/source/deployments/examples'
_APACHE = pathlib.Path('/usr/sbin/apache2')
_UWSGI = pathlib.Path('/usr/bin/uwsgi_python{}{}'.format(*sys.version_info))
_MOD_WSGI = pathlib.Path('/usr/lib/apache2/modules/mod_wsgi.so')
# Each API's module, its type in the catalog, and the end of its URL there.
APIS = {
    'heat-api': ('heat.wsgi.api', 'orchestration', 'v1/%(project_id)s'),
    'heat-api-cfn': ('heat.wsgi.cfn', 'cloudformation', 'v1')}


@contextlib.contextmanager
def serving(cloud: sandbox_cloud.Cloud) -> abc.Iterator[None]:
    """Put the web server in the place of a running cloud's own."""
    services.require((_APACHE, _UWSGI, _MOD_WSGI),
                     'apache2-bin, uwsgi-core, uwsgi-plugin-python3 and '
                     'libapache2-mod-wsgi-py3')
    cloud.process('heat-api').stop()
    # Apache's workers give up root, and could not enter the cloud's folder.
    with tempfile.TemporaryDirectory() as scratch:
        sockets = pathlib.Path(scratch)
        sockets.chmod(0o755)
        for api in APIS:
            _start_uwsgi(cloud, api, sockets)
        _start_apache(cloud, sockets)
        move_apis(cloud, {api: f'{cloud.settings.url("heat-api")}/{api}'
                          for api in APIS})
        yield


def _start_uwsgi(cloud: sandbox_cloud.Cloud, api: str,
                 sockets: pathlib.Path) -> None:
    folder = cloud.folder
    ini = folder / f'{api}-uwsgi.ini'
    # Only signed URLs need it, so heat-api keeps the default format.
    advice = f'ini = {_ADVICE}/uwsgi-logs.ini' if api == 'heat-api-cfn' else ''
    ini.write_text(f"""\
[uwsgi]
module = {APIS[api][0]}:application
socket = {sockets}/{api}
chmod-socket = 666
master = true
processes = 1
threads = 4
lazy-apps = true
thunder-lock = true
buffer-size = 65535
add-header = Connection: close
pythonpath = {sysconfig.get_path('purelib')}
pythonpath = {_ROOT}/build/tree
pyargv = --config-file {folder}/heat.conf --config-dir {folder}/heat.conf.d
{advice}
""")
    cloud.process(f'uwsgi-{api}').start([_UWSGI, '--ini', ini],
                                        processes.environment())


def _mod_wsgi(cloud: sandbox_cloud.Cloud, scratch: pathlib.Path) -> list[str]:
    """Serve heat-api at /wsgi-default, and at /wsgi-passing with a header."""
    arguments = ['heat-api']
    for conf in (cloud.folder / 'heat.conf',
                 *cloud.folder.glob('heat.conf.d/*')):
        copy = shutil.copyfile(conf, scratch / conf.name)
        arguments += ['--config-file', str(copy)]
    # Its user may not be able to enter the cache, which is in a home folder.
    paste = shutil.copy(pinned.HEAT.unpacked() / 'etc/heat/api-paste.ini',
                        scratch)
    configs.write_ini(scratch / 'paste.conf',
                      {'paste_deploy': {'api_paste_config': paste}})
    arguments += ['--config-file', str(scratch / 'paste.conf')]
    script = scratch / 'heat.wsgi'
    script.write_text(f'import sys\nsys.argv = {arguments}\n'
                      'from heat.wsgi.api import application\n')
    return [f'WSGIDaemonProcess heat threads=4 python-path={_ROOT}/build/tree:'
            f'{sysconfig.get_path("purelib")}',
            f'WSGISocketPrefix {scratch}/wsgi',
            *(f'WSGIScriptAlias /wsgi-{name} {script} process-group=heat '
              'application-group=%{GLOBAL}'
              for name in ('default', 'passing')),
            '<Location /wsgi-passing>', 'WSGIPassAuthorization On',
            '</Location>']


def _start_apache(cloud: sandbox_cloud.Cloud, sockets: pathlib.Path) -> None:
    lines = [
        *(f'LoadModule {name}_module /usr/lib/apache2/modules/mod_{name}.so'
          for name in ('mpm_event', 'authz_core', 'proxy', 'proxy_uwsgi',
                       'wsgi')),
        f'Listen {settings.HOST}:{cloud.settings.ports["heat-api"]}',
        f'ServerName {settings.HOST}',
        'User nobody',
        'Group nogroup',
        f'DefaultRuntimeDir {sockets}',
        f'PidFile {sockets}/apache.pid',
        'ErrorLog logs/apache-error.log',
        'LogLevel info',
        # As in a distribution's own file, which the advice must override.
        *(line for name in ('common', 'combined', 'vhost_combined')
          for line in (f'LogFormat "%r" {name}',
                       f'CustomLog logs/apache-{name}.log {name}')),
        f'Include {_ADVICE}/apache-logs.conf',
        'CustomLog logs/apache-default.log "%h %l %u %t \\"%r\\" %>s %b"',
        *_mod_wsgi(cloud, sockets),
        *(f'ProxyPass /{api} unix:{sockets}/{api}|uwsgi://uwsgi-uds-{api} '
          f'retry=0 acquire=1' for api in APIS)]
    (cloud.folder / 'apache.conf').write_text('\n'.join(lines) + '\n')
    cloud.process('apache').start(
        [_APACHE, '-d', cloud.folder, '-f', 'apache.conf', '-DFOREGROUND'],
        processes.environment())


def move_apis(cloud: sandbox_cloud.Cloud, urls: dict[str, str]) -> None:
    """Put new URLs in the catalog, and wait until they answer."""
    admin = cloud.session('admin')
    keystone = f'{cloud.settings.url("keystone")}/v3'
    for api, (_, kind, path) in APIS.items():
        [service] = admin.get(f'{keystone}/services',
                              params={'type': kind}).json()['services']
        [endpoint] = admin.get(f'{keystone}/endpoints', params={
            'service_id': service['id']}).json()['endpoints']
        admin.patch(f'{keystone}/endpoints/{endpoint["id"]}', json={
            'endpoint': {'url': f'{urls[api]}/{path}'}})
        _wait_for(f'{urls[api]}/')


@tenacity.retry(stop=tenacity.stop_after_delay(120), reraise=True,
                wait=tenacity.wait_fixed(0.2))
def _wait_for(url: str) -> None:
    with requests.Session() as direct:
        direct.trust_env = False  # a proxy could not reach our loopback
        direct.get(url, timeout=120).raise_for_status()
