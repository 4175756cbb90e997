from integrations.management.issuing import IssueForInterfaces
from integrations.models import ApiKey


class Command(IssueForInterfaces):
    help = "Create an API Key (Bearer) and print it."
    model = ApiKey
