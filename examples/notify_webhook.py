"""Has the Prefect server call a webhook when a study fails: python notify_webhook.py URL

Set PREFECT_API_URL and PREFECT_API_AUTH_STRING first. Running it again changes the address.
"""

import sys

from prefect import get_client
from prefect.automations import Automation
from prefect.blocks.webhook import Webhook
from prefect.events.actions import CallWebhook
from prefect.events.schemas.automations import EventTrigger

NAME = "study-failed"

if len(sys.argv) != 2:
    sys.exit(__doc__)
block_id = Webhook(url=sys.argv[1], headers={"Content-Type": "application/json"}).save(NAME, overwrite=True)
with get_client(sync_client=True) as client:
    if not client.read_automations_by_name(NAME):
        Automation(
            name=NAME,
            trigger=EventTrigger(
                expect={"prefect.flow-run.Failed", "prefect.flow-run.Crashed"},
                match_related={"prefect.resource.role": "flow", "prefect.resource.name": "study"},
                for_each={"prefect.resource.id"},
            ),
            actions=[
                CallWebhook(
                    block_document_id=block_id,
                    payload='{"text": {{ (event.resource.name ~ ": " ~ event.resource["prefect.state-message"])'
                    " | tojson }}}",
                )
            ],
        ).create()
