# SPDX-License-Identifier: Apache-2.0

"""The user data that installs Heat's agent on a plain cloud image."""

import email
from email.mime import text
from typing import Any

from heat.common import agent_delivery
from heat.common import exception
from heat.common.i18n import _
from heat.engine import properties

FORMAT = 'HEAT_AGENT'
_TRANSPORT = 'software_config_transport'
POLLING = {_TRANSPORT: 'POLL_URL'}
# cloud-init runs scripts by name, and the template's own should come first.
_NAME = 'zz-heat-agent.sh'


def validate(props: properties.Properties) -> None:
    if props.get_user_value(_TRANSPORT) not in (None, POLLING[_TRANSPORT]):
        raise exception.StackValidationFailed(message=_(
            'With the user_data_format HEAT_AGENT, software_config_transport '
            'can only be POLL_URL.'))


def build(nova: Any, metadata: dict[str, Any], user_data: str) -> str:
    """Add the script. Stock agents in the image are told of nothing."""
    if nova.is_ignition_format(user_data):
        raise exception.Invalid(reason=_(
            'the user_data_format HEAT_AGENT needs cloud-init, and this '
            'user_data is for Ignition.'))
    own = dict(metadata)
    url = own.pop('os-collect-config')['request']['metadata_url']
    del own['deployments']
    message = email.message_from_string(nova.build_userdata(
        own, user_data, user_data_format='SOFTWARE_CONFIG'))
    script = text.MIMEText(agent_delivery.unattended_script(url),
                           'x-shellscript')
    script.add_header('Content-Disposition', 'attachment', filename=_NAME)
    message.attach(script)
    return message.as_string()
