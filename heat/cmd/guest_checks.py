# SPDX-License-Identifier: Apache-2.0

"""Whatever would stop servers from polling or signalling."""

from collections import abc
import ipaddress
from urllib import parse

from oslo_config import cfg
from oslo_db import exception as db_exception
from oslo_upgradecheck import upgradecheck

from heat.common import exception
from heat.common.i18n import _
from heat.db.deployments import migration

CONF = cfg.CONF
CONF.import_group('capability_urls', 'heat.common.config')
CONF.import_group('ec2authtoken', 'heat.api.aws.ec2token')

# What heat-config-notify sends without trimming.
_LARGEST_SIGNAL = 950000


def check(commands: object) -> upgradecheck.Result:
    # That option exists once the settings have been read.
    if 'config_file' in CONF and (found := ' '.join(map(str, problems()))):
        return upgradecheck.Result(upgradecheck.Code.WARNING, found)
    return upgradecheck.Result(upgradecheck.Code.SUCCESS)


def check_tables(commands: object) -> upgradecheck.Result:
    if CONF.database.connection:  # an API's own settings may name none
        try:
            migration.check()
        except (exception.Error, db_exception.DBError) as error:
            return upgradecheck.Result(upgradecheck.Code.FAILURE, str(error))
    return upgradecheck.Result(upgradecheck.Code.SUCCESS)


def problems() -> abc.Iterator[str]:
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
