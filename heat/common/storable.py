# SPDX-License-Identifier: Apache-2.0

"""Text from a user or a server, made fit for any database's text column."""

import re

_MOST_BYTES = 65535
# PostgreSQL takes no NUL, and JSON can carry half of a surrogate pair, which
# UTF-8 cannot. MySQL's utf8mb3 takes nothing beyond U+FFFF.
_UNSTORABLE = re.compile('[\0\ud800-\udfff\U00010000-\U0010ffff]')


def text(value: object) -> str:
    escaped = _UNSTORABLE.sub(lambda found: ascii(found[0])[1:-1],
                              '' if value is None else str(value))
    return escaped.encode()[:_MOST_BYTES].decode(errors='ignore')
