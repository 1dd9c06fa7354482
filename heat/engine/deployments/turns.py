# SPDX-License-Identifier: Apache-2.0

"""What a group that is rolling out tells its members, in its resource data.

Their definitions could not carry this: Heat updates a member that has failed
whether its definition changes or not.
"""

import dataclasses
import json

from heat.common import context
from heat.db.deployments import resources as db_resources
from heat.engine import stack as parser

KEY = 'turn'


@dataclasses.dataclass(frozen=True)
class Turn:
    # Members that have work to do, but are not in this batch.
    waiting: list[str] = dataclasses.field(default_factory=list)
    # A member whose run fails leaves it for the group to judge.
    tolerates_failure: bool = False

    def dumps(self) -> str:
        return json.dumps({'version': 1, **dataclasses.asdict(self)})

    @classmethod
    def loads(cls, text: str | None) -> 'Turn':
        stored = json.loads(text or '{}')
        stored.pop('version', None)
        return cls(**stored)


def of_members(cnxt: context.RequestContext, stack: parser.Stack) -> Turn:
    return Turn.loads(stack.owner_id and db_resources.parent_data(
        cnxt, stack.id, KEY))
