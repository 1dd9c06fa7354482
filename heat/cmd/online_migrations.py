# SPDX-License-Identifier: Apache-2.0

"""``heat-manage online_data_migrations``, which takes in older data."""

import argparse
import sys

from oslo_config import cfg

from heat.common import context
from heat.common.i18n import _
from heat.common import service_utils
from heat.engine.software import upgrade


def add_parser(
        subparsers: 'argparse._SubParsersAction[argparse.ArgumentParser]'
) -> None:
    parser = subparsers.add_parser('online_data_migrations')
    parser.set_defaults(func=lambda: run(cfg.CONF.command.max_count))
    parser.add_argument('--max-count', type=positive_number,
                        help=_('How many items to take in. The exit status '
                               'is 1 if there are more.'))


def positive_number(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def run(most: int | None) -> None:
    cnxt = context.get_admin_context()
    if why := _obstacle(cnxt):
        print(_('Nothing was taken in: %s.') % why, file=sys.stderr)
        sys.exit(2)
    if not _migrate(cnxt, most):
        sys.exit(1)


def after_db_sync() -> None:
    cnxt = context.get_admin_context()
    if why := _obstacle(cnxt):
        print(_('The data of an older Heat has yet to be taken in: %s. The '
                'first new engine will do that before it serves.') % why)
    else:
        _migrate(cnxt, None)


def _obstacle(cnxt: context.RequestContext) -> str | None:
    key = cfg.CONF.get_location('auth_encryption_key')
    if not key or key.location == cfg.Locations.opt_default:
        return str(_('these settings have no auth_encryption_key'))
    if any(each.deleted_at is None
           and service_utils.format_service(each)['status'] == 'up'
           for each in upgrade.older_engines(cnxt)):
        return str(_('an older engine seems to be running'))
    return None


def _migrate(cnxt: context.RequestContext, most: int | None) -> bool:
    done, is_all = upgrade.migrate(cnxt, most)
    if is_all:
        upgrade.note_migrated(cnxt)
    if done or not is_all:
        print((_('Items taken in: %d. None is left.') if is_all else
               _('Items taken in: %d. Some are left; the log names any that '
                 'failed.')) % done)
    return is_all
