# SPDX-License-Identifier: Apache-2.0

"""Choosing servers by their tags, as OpenStack's API guidelines do."""

from collections import abc
import dataclasses

FILTERS = ('tags', 'tags-any', 'not-tags')


@dataclasses.dataclass(frozen=True)
class Selector:
    all_of: abc.Sequence[str] = ()
    any_of: abc.Sequence[str] = ()
    none_of: abc.Sequence[str] = ()

    @classmethod
    def given_in(cls, request: abc.Mapping[str, abc.Sequence[str]]
                 ) -> 'Selector':
        return cls(*(tuple(request.get(name, ())) for name in FILTERS))

    def matches(self, tags: abc.Iterable[str] | None) -> bool:
        has = set(tags or ())
        return (has.issuperset(self.all_of) and has.isdisjoint(self.none_of)
                and not (self.any_of and has.isdisjoint(self.any_of)))
