from collections.abc import AsyncIterator
from functools import partial

from django.utils.translation import gettext as _

from integrations import bulky
from integrations.connectors.base import Job, Request, Traits
from integrations.connectors.failures import Reply, Unsendable
from integrations.connectors.http import bodies
from integrations.connectors.http import request as http_request
from integrations.connectors.http.base import WebConnector, failure_of, unreadable
from integrations.connectors.http.options import CollectorOperation, HttpSettings, Operation

_READS = frozenset({"GET", "HEAD", "OPTIONS"})


class HttpConnector(WebConnector):
    label = "HTTP"
    example_url = "https://mes.example.com/api"
    Settings = HttpSettings
    DeliveryOperation = Operation
    CollectorOperation = CollectorOperation

    @classmethod
    def check_operation(cls, operation: Operation, always_given: set[str] | None, content_type: str) -> None:
        if always_given is not None and (lacking := set(operation.path_parts[1::2]) - always_given):
            raise ValueError(
                _("The path uses %s: each must be a parameter that is required or has a default.")
                % ", ".join(sorted(lacking))
            )
        try:
            bodies.encode("", content_type)
        except LookupError:
            raise ValueError(f"The character set of {content_type} is unknown.") from None

    @classmethod
    def traits(cls, operation: Operation) -> Traits:
        reads = operation.method in _READS
        return Traits(idempotent=reads or operation.method in ("PUT", "DELETE"), read_only=reads)

    @classmethod
    def prepare(cls, job: Job, url: str, settings: HttpSettings) -> Request:
        try:
            request = http_request.build(job, url, settings.headers)
        except (ValueError, LookupError) as error:
            raise Unsendable(f"The input cannot be written as {job.content_type}: {error}.") from None
        if job.operation.reply_format != "auto" or job.operation.xml_lists:
            request["reply"] = {
                "reply_format": job.operation.reply_format,
                "xml_lists": job.operation.xml_lists,
            }
        return request

    async def send(self, request: Request, message_id: str) -> Reply:
        method, headers, text = request["method"], request["headers"], request["body"]
        body = None if text is None else bodies.encode(text, headers["Content-Type"])
        if (login := self.endpoint.login) and login.header:  # in no spelling may an argument rival the key
            headers = {name: value for name, value in headers.items() if name.lower() != login.header.lower()}
        headers = {**headers, "Idempotency-Key": message_id}
        response = await self.exchange(method, request["url"], headers, body, self.deadline())
        content_type = response.header(b"content-type")
        read = partial(bodies.read, response.body or b"", content_type, **request.get("reply", {}))
        content = await bulky.work_on(response.body, read)
        if response.status >= 300:
            raise failure_of(response, Reply(content, response.status))
        if response.body is None:
            raise unreadable(response, method in _READS)
        return Reply(content, response.status)

    async def check(self) -> AsyncIterator[str]:
        async for step in super().check():
            yield step
        settings = self.endpoint.settings
        if settings.test_path:
            yield "Read the test path"
            job = Job(CollectorOperation(path=settings.test_path), "", {})
            await self.send(self.prepare(job, self.endpoint.url, settings), "connection-test")
