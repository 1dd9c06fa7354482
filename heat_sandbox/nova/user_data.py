# SPDX-License-Identifier: Apache-2.0

"""What a Nova server would be told when it boots."""

import base64
import email

from keystoneauth1 import session as keystone_session


def parts(admin: keystone_session.Session, server_id: str) -> dict[str, str]:
    """Map the file name of each MIME part to its text.

    User data that is not MIME is one part, named ``cfn-userdata`` like the
    part in which Heat would otherwise have put it.
    """
    server = admin.get(f'/servers/{server_id}', microversion='2.3',
                       endpoint_filter={'service_type': 'compute'}).json()
    text = base64.b64decode(
        server['server']['OS-EXT-SRV-ATTR:user_data'] or '').decode()
    message = email.message_from_string(text)
    if not message.is_multipart():
        return {'cfn-userdata': text}
    return {name: content.decode() for part in message.walk()
            if (name := part.get_filename())
            and isinstance(content := part.get_payload(decode=True), bytes)}
