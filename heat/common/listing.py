# SPDX-License-Identifier: Apache-2.0

"""Lists in reasons and events, which must stay short in a large stack."""

from collections import abc

from heat.common.i18n import _


def first_few(items: abc.Sequence[object], most: int,
              separator: str = ', ') -> str:
    listed = separator.join(map(str, items[:most]))
    if len(items) <= most:
        return listed
    return str(_('%(listed)s and %(more)d more')
               % {'listed': listed, 'more': len(items) - most})
