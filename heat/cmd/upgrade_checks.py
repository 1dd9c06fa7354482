# SPDX-License-Identifier: Apache-2.0

"""What ``heat-status upgrade check`` reports of an upgrade to this release."""

from collections import abc
import contextlib
import ipaddress
import pathlib
from urllib import parse

from oslo_config import cfg
from oslo_db import exception as db_exception
from oslo_upgradecheck import upgradecheck

from heat.common import context
from heat.common import exception
from heat.common.i18n import _
from heat.db import api as db_api
from heat.db.software import migration

CONF = cfg.CONF
CONF.import_group('capability_urls', 'heat.common.config')
CONF.import_group('paste_deploy', 'heat.common.config')
CONF.import_group('ec2authtoken', 'heat.api.aws.ec2token')

# What heat-config-notify sends without trimming.
_LARGEST_SIGNAL = 950000


def _warn_of(found: abc.Iterable[str]) -> upgradecheck.Result:
    # That option exists once the settings have been read.
    if 'config_file' in CONF and (details := ' '.join(map(str, found))):
        return upgradecheck.Result(upgradecheck.Code.WARNING, details)
    return upgradecheck.Result(upgradecheck.Code.SUCCESS)


def tables(commands: object) -> upgradecheck.Result:
    if CONF.database.connection:  # an API's own settings may name none
        try:
            migration.check()
        except (exception.Error, db_exception.DBError) as error:
            return upgradecheck.Result(upgradecheck.Code.FAILURE, str(error))
    return upgradecheck.Result(upgradecheck.Code.SUCCESS)


def restarts(commands: object) -> upgradecheck.Result:
    return _warn_of(_restart_problems())


def _restart_problems() -> abc.Iterator[str]:
    paste = CONF.find_file(CONF.paste_deploy.api_paste_config)
    if paste and b'heat.api.guest' in pathlib.Path(paste).read_bytes():
        yield _('%s names the filter quietpolls. It is no longer needed, and '
                'stock Heat would not start with it.') % paste
    if not CONF.database.connection:
        return
    with contextlib.suppress(db_exception.DBError):  # tables() reports it
        if count := db_api.stack_count_all(
                context.get_admin_context(),
                filters={'status': 'IN_PROGRESS', 'convergence': False}):
            yield _('%d stacks are in progress on the legacy engine. Each '
                    'fails if its engine restarts before it ends.') % count


def guests(commands: object) -> upgradecheck.Result:
    return _warn_of(_guest_problems())


def _guest_problems() -> abc.Iterator[str]:
    ec2 = CONF.ec2authtoken
    if not (ec2.clouds if ec2.multi_cloud
            else ec2.auth_type or ec2.auth_section):
        yield _('[ec2authtoken] has no credentials, so heat-api-cfn cannot '
                'accept POLL_SERVER_CFN polls or CFN_SIGNAL signals.')
    for option in ('default_software_config_transport',
                   'default_deployment_signal_transport'):
        if (CONF[option] in ('POLL_URL', 'URL_SIGNAL')
                and not CONF.capability_urls.enabled):
            yield _('%s needs [capability_urls] enabled.') % option
    wait_url = CONF.heat_waitcondition_server_url
    if wait_url and not wait_url.endswith('/waitcondition'):
        yield _('heat_waitcondition_server_url must end in /waitcondition.')
    for option, url in (
            ('heat_waitcondition_server_url', wait_url),
            ('heat_metadata_server_url', CONF.heat_metadata_server_url),
            ('[capability_urls] api_url', CONF.capability_urls.api_url)):
        if url and _is_local(parse.urlsplit(url).hostname):
            yield _('%s is an address that other machines cannot '
                    'reach.') % option
    if CONF.max_json_body_size < _LARGEST_SIGNAL:
        yield _('max_json_body_size is below the %d bytes that an agent may '
                'send in a signal.') % _LARGEST_SIGNAL


def _is_local(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == 'localhost'
    return address.is_loopback or address.is_unspecified
