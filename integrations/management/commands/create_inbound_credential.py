from integrations.management.issuing import IssueForInterfaces
from integrations.models import InboundCredential


class Command(IssueForInterfaces):
    help = "Create an Inbound Credential (Basic) and print its password. NAME is the user name."
    model = InboundCredential
