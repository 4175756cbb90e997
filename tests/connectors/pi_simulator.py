"""The part of PI Web API that the hub uses, after AVEVA's reference."""

from decimal import Decimal

from aiohttp import web

from integrations import exact_json
from integrations.connectors.http.login import basic
from tests.connectors.suite import SECRET

NOON = "2027-01-04T12:00:00Z"
ATTRIBUTE = r"\\AF\Plant\Tank 1|Level"


def sample(value, good=True, **more):
    return {
        "Timestamp": NOON,
        "Value": value,
        "UnitsAbbreviation": "",
        "Good": good,
        "Questionable": False,
    } | more


def respond(body, status=200):
    return web.Response(body=exact_json.encode(body), status=status, content_type="application/json")


class Pi:
    def reset(self):
        self.streams = {rf"\\PI\{tag}": [] for tag in "abc"} | {
            r"\\PI\flow": [sample(Decimal("1234567891011.1213141"), UnitsAbbreviation="m3/h")],
            r"\\PI\broken": [sample({"Name": "I/O Timeout", "Value": 246, "IsSystem": True}, good=False)],
            r"\\PI\stale": [sample(42, good=False)],
            r"\\PI\unreadable": [sample(None, Errors=[{"FieldName": "Value", "Message": ["No access."]}])],
            r"\\PI\valve": [sample({"Name": "Open", "Value": 1, "IsSystem": False})],
            ATTRIBUTE: [sample(7, Questionable=True)],
        }
        self.refusals = {}  # path -> substatus
        self.requests = []
        self.success = 204
        self.generation = 0

    def web_id(self, path):
        return f"F1DP{self.generation}{path.encode().hex()}"

    async def __call__(self, request):
        self.requests.append(request.path)
        if request.headers.get("Authorization") != basic("hub", SECRET):
            return respond({"Message": "Authorization has been denied for this request."}, 401)
        paths, query = {self.web_id(path): path for path in self.streams}, request.query
        match request.method, *request.path.split("/")[2:]:
            case "GET", "system", "userinfo":
                return respond({"Name": "hub", "IsAuthenticated": True})
            case "GET", "points" | "attributes" as kind:
                if query["path"] in self.streams and ("|" in query["path"]) == (kind == "attributes"):
                    return respond({"WebId": self.web_id(query["path"])})
                return respond({"Errors": [f"Not found: '{query['path']}'."]}, 404)
            case "GET", "streamsets", "value" if set(query.getall("webId")) <= set(paths):
                items = [
                    {"WebId": each, "Value": self.streams[paths[each]][-1]} for each in query.getall("webId")
                ]
                return respond({"Items": items})
            case "GET", "streams", web_id, "recorded":
                inside = [
                    each
                    for each in self.streams[paths[web_id]]
                    if query["startTime"] <= each["Timestamp"] <= query["endTime"]
                ]
                return respond({"Items": inside[: int(query.get("maxCount", 1000))]})
            case "POST", "streamsets", "value":
                if "X-Requested-With" not in request.headers:
                    return respond({"Errors": ["CSRF attack"]}, 403)
                return self.write(exact_json.loads(await request.read()), paths)
        return respond({"Errors": ["Unknown or invalid WebID format."]}, 400)

    def write(self, items, paths):
        outcomes = []
        for item in items:
            path = paths[item["WebId"]]
            if path in self.refusals:
                outcomes.append({"Substatus": self.refusals[path], "Message": "The archive refused it."})
            else:
                self.streams[path].append(sample(None) | item["Value"])
                outcomes.append({"Substatus": self.success})
        if all(each["Substatus"] == self.success for each in outcomes):
            return web.Response(status=self.success)
        return respond({"Items": outcomes}, 207)
