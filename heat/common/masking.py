# SPDX-License-Identifier: Apache-2.0

"""Taking secrets out of text, in the spellings that programs give them."""

import base64
from collections import abc
import json
import re
from typing import Any
from urllib import parse

MASK = '******'
# A shorter secret would be found inside ordinary words.
SHORT = 4
# Each line of a key or a certificate is a secret too, unless it is this short.
_SHORT_LINE = 8

# What grants access in the URLs that Heat issues, whoever they are for.
_CREDENTIAL = re.compile(
    r'[0-9a-f]{32}\.[\w-]{43}'
    r'|(?:(?<=[?&]Signature=)|(?<=temp_url_sig=))[\w%]+', re.ASCII)
_PLAIN = re.compile(r'[A-Za-z0-9]+')
_NAMED_IN_C = {7: 'a', 8: 'b', 9: 't', 10: 'n', 11: 'v', 12: 'f', 13: 'r',
               27: 'E', 39: "'", 92: '\\'}


def _bytes(text: str) -> bytes:
    return text.encode(errors='replace')


def _in_single_quotes(text: str) -> str:
    return text.replace("'", "'\\''")


def _in_dollar_quotes(text: str, is_utf8: bool) -> str:
    return ''.join(
        char if char.isprintable() and char not in "'\\"
        and (is_utf8 or char.isascii()) else
        ''.join('\\' + _NAMED_IN_C.get(byte, f'{byte:03o}')
                for byte in _bytes(char)) for char in text)


def _as_traced_words(text: str, is_utf8: bool) -> str:
    """Spell an unquoted variable, which bash has split into words."""
    def quoted(word: str) -> str:
        if not (is_utf8 or word.isascii()):
            return f"$'{_in_dollar_quotes(word, False)}'"
        if re.search(r'[]\\!"$&\'()*;<>?[^`{|}]|^[#~]|[=:]~', word):
            return f"'{_in_single_quotes(word)}'"
        return word
    return ' '.join(map(quoted, text.split()))


_SPELLINGS: tuple[abc.Callable[[str], str], ...] = (
    str,
    # A shell's trace, "export -p" and "printf %q"
    _in_single_quotes, lambda text: ' '.join(text.split()),
    lambda text: _as_traced_words(text, True),
    lambda text: _as_traced_words(text, False),
    lambda text: text.replace("'", '\'"\'"\''),
    lambda text: _in_dollar_quotes(text, True),
    lambda text: _in_dollar_quotes(text, False),
    lambda text: re.sub(r'([\\"$`])', r'\\\1', text),
    lambda text: re.sub(r'([] \\!"$&\'()*,;<>?[^`{|}])', r'\\\1', text),
    # JSON, and Python
    lambda text: json.dumps(text)[1:-1],
    lambda text: json.dumps(text, ensure_ascii=False)[1:-1],
    lambda text: text.replace('/', '\\/'),
    lambda text: repr(text)[1:-1], lambda text: repr(_bytes(text))[2:-1],
    # URLs
    lambda text: parse.quote(_bytes(text)),
    lambda text: parse.quote(_bytes(text), safe=''),
    lambda text: parse.quote_plus(_bytes(text)),
    lambda text: re.sub('%..', lambda escape: escape[0].lower(), text),
)


def _spellings(secret: str, text: str) -> abc.Iterator[str]:
    """List those that may be in the text, such as a trace inside JSON."""
    if len(secret) >= SHORT:
        yield base64.b64encode(_bytes(secret)).decode().rstrip('=')
    # No spelling changes letters and digits.
    if max(_PLAIN.findall(secret), key=len, default='') in text:
        once = {spell(secret) for spell in _SPELLINGS}
        yield from {spell(each) for each in once for spell in _SPELLINGS}


def _places(secret: str, text: str) -> abc.Iterator[tuple[int, int]]:
    for spelling in filter(None, _spellings(secret, text)):
        start = text.find(spelling)
        while start >= 0:
            end = start + len(spelling)
            if len(secret) >= SHORT or not (text[start - 1:start].isalnum()
                                            or text[end:end + 1].isalnum()):
                yield start, end
            start = text.find(spelling, end)


def occurs(secret: str, text: str) -> bool:
    return any(True for _place in _places(secret, text))


def leaves(value: object) -> abc.Iterator[str]:
    """List the texts and numbers in a value, at any depth."""
    if isinstance(value, abc.Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from leaves(item)
    elif isinstance(value, str | int | float) and not isinstance(value, bool):
        yield str(value)


def map_leaves(change: abc.Callable[[Any], object], value: Any) -> Any:
    if isinstance(value, abc.Mapping):
        return {key: map_leaves(change, item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_leaves(change, item) for item in value]
    return value if value is None else change(value)


def everything(value: Any) -> Any:
    """Keep only the shape of a value, and its keys."""
    return map_leaves(lambda _leaf: MASK, value)


class Masker:
    """Masks these secrets, and the credential of any of Heat's URLs."""

    def __init__(self, secrets: abc.Iterable[str] = ()) -> None:
        self._secrets = set()
        for secret in filter(str.strip, secrets):
            self._secrets |= {secret, secret.strip(), *(
                line for line in map(str.strip, secret.splitlines())
                if len(line) >= _SHORT_LINE)}

    def text(self, text: str) -> str:
        places = [found.span() for found in _CREDENTIAL.finditer(text)]
        for secret in self._secrets:
            places += _places(secret, text)
        # Secrets may overlap, so all are found before any is replaced.
        parts: list[str] = []
        kept_from = 0
        for start, end in sorted(places):
            if start > kept_from or not parts:
                parts += [text[kept_from:start], MASK]
            kept_from = max(kept_from, end)
        return ''.join([*parts, text[kept_from:]])

    def value(self, value: Any) -> Any:
        # One look at the whole spares most secrets a look at each part.
        whole = '\n'.join(leaves(value))
        present = Masker()
        present._secrets = {secret for secret in self._secrets
                            if occurs(secret, whole)}
        return map_leaves(present._leaf, value)

    def _leaf(self, leaf: object) -> object:
        if isinstance(leaf, str):
            return self.text(leaf)
        return MASK if str(leaf) in self._secrets else leaf
