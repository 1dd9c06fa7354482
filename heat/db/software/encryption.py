# SPDX-License-Identifier: Apache-2.0

"""JSON columns that are encrypted with Heat's key."""

import base64
import json
import zlib

import sqlalchemy

from heat.common import crypt
from heat.db import types

# The stored text begins so, unless it is from before, or has been decrypted.
PREFIX = '{"encrypted": '


def encrypt(text: str, key: str | None = None) -> str:
    # Compressed, so that what fitted the database in plain text still does.
    packed = base64.b64encode(zlib.compress(text.encode(), 1))
    return json.dumps({'encrypted': crypt.encrypt(packed, key)})


def decrypt(text: str, key: str | None = None) -> str:
    if not text.startswith(PREFIX):
        return text
    method, data = json.loads(text)['encrypted']
    packed = crypt.decrypt(method, data, key)
    return zlib.decompress(base64.b64decode(packed)).decode()


class Json(types.LongText):
    cache_ok = True

    def process_bind_param(self, value: object,
                           dialect: sqlalchemy.Dialect) -> str | None:
        return None if value is None else encrypt(json.dumps(value))

    def process_result_value(self, value: str | None,
                             dialect: sqlalchemy.Dialect) -> object:
        return None if value is None else json.loads(decrypt(value))
