"""An ABAP web service with session-oriented communication, as far as SAP's documentation describes one.

Posted work belongs to the session named by the sap-contextid cookie. A commit in any other session
succeeds and saves nothing. A table comes back only if the request has it.
"""

import itertools

from aiohttp import web
from lxml import etree

from integrations.connectors.http.login import basic
from tests.connectors.suite import SECRET
from tests.connectors.wsdl import answer, fault, fields, schema, wsdl

NAMESPACE = "urn:sap-com:document:sap:rfc:functions"
TYPES = {
    "BAPIRET2": fields(TYPE="xs:string", MESSAGE="xs:string"),
    "MESSAGES": fields(item="t:BAPIRET2*"),
    "ITEM": fields(MATERIAL="xs:string", PLANT="xs:string", BATCH="xs:string", ENTRY_QNT="xs:decimal"),
    "CODE": fields(GM_CODE="xs:string"),
    "HEADER": fields(PSTNG_DATE="xs:string", REF_DOC_NO="xs:string"),
    "ITEMS": fields(item="t:ITEM*"),
}
ELEMENTS = {
    "BAPI_GOODSMVT_CREATE": fields(
        GOODSMVT_CODE="t:CODE?", GOODSMVT_HEADER="t:HEADER?", GOODSMVT_ITEM="t:ITEMS", RETURN="t:MESSAGES?"
    ),
    "BAPI_GOODSMVT_CREATEResponse": fields(
        MATERIALDOCUMENT="xs:string", GOODSMVT_ITEM="t:ITEMS", RETURN="t:MESSAGES?"
    ),
    "BAPI_MATERIAL_GET_DETAIL": fields(MATERIAL="xs:string"),
    "BAPI_MATERIAL_GET_DETAILResponse": fields(MATERIAL="xs:string", RETURN="t:BAPIRET2"),
    "BAPI_TRANSACTION_COMMIT": fields(WAIT="xs:string?"),
    "BAPI_TRANSACTION_COMMITResponse": fields(RETURN="t:BAPIRET2"),
    "BAPI_TRANSACTION_ROLLBACK": fields(),
    "BAPI_TRANSACTION_ROLLBACKResponse": fields(RETURN="t:BAPIRET2"),
}


def message(kind="", text=""):
    return f"<TYPE>{kind}</TYPE><MESSAGE>{text}</MESSAGE>"


class Sap:
    def __init__(self):
        self.numbers = itertools.count(4900000001)
        self.reset()

    def reset(self):
        self.functions = [name for name in ELEMENTS if not name.endswith("Response")]
        self.sessions, self.saved, self.calls = {}, {}, []
        self.stateful = True
        self.at_commit = None  # "hang up", "update fails" or "session expired"

    async def __call__(self, request):
        if (
            request.headers.get("Authorization") != basic("hub", SECRET)
            or request.query["sap-client"] != "100"
        ):
            return web.Response(status=401)
        if request.method == "GET":
            types = schema(NAMESPACE, TYPES, ELEMENTS, "unqualified")
            return web.Response(text=wsdl(NAMESPACE, types, self.functions))
        envelope = etree.fromstring(await request.read())
        call = envelope.find("{*}Body")[0]
        name = etree.QName(call).localname
        self.calls.append(name)
        context = request.cookies.get("sap-contextid")
        expired = name == "BAPI_TRANSACTION_COMMIT" and self.at_commit == "session expired"
        if expired or context not in self.sessions:
            context = f"SID%3aANON%3a{next(self.numbers)}"
        work = self.sessions.setdefault(context, {})
        content = getattr(self, name.lower())(call, work)
        if name == "BAPI_TRANSACTION_COMMIT" and self.at_commit == "hang up":
            request.transport.abort()
        response = answer(f'<n0:{name}Response xmlns:n0="{NAMESPACE}">{content}</n0:{name}Response>')
        if "DUMP" in content:
            response = fault("Server", "Runtime error")
        wanted = envelope.findtext(
            "{*}Header/{http://www.sap.com/webas/630/soap/features/session/}Session/enableSession"
        )
        if not expired and (wanted != "true" or not self.stateful):
            del self.sessions[context]
            context = "0"
        response.headers.add("Set-Cookie", f"sap-contextid={context}; path=/")
        response.headers.add("Set-Cookie", "sap-usercontext=sap-client=100; path=/")
        return response

    def bapi_goodsmvt_create(self, call, work):
        items, number = call.find("GOODSMVT_ITEM"), str(next(self.numbers))
        work[number] = [{field.tag: field.text for field in item} for item in items]
        content = f"<MATERIALDOCUMENT>{number}</MATERIALDOCUMENT>{etree.tostring(items).decode()}"
        if call.find("RETURN") is None:
            return content
        kinds = [batch.text for batch in items.iter("BATCH")]  # a test names the message type as the batch
        rows = "".join(f"<item>{message(kind, f'Message of type {kind}')}</item>" for kind in kinds)
        return f"{content}<RETURN>{rows}</RETURN>"

    def bapi_material_get_detail(self, call, work):
        material = call.findtext("MATERIAL")
        outcome = message("S") if len(material) == 18 else message("E", "The material does not exist")
        return f"<MATERIAL>{material}</MATERIAL><RETURN>{outcome}</RETURN>"

    def bapi_transaction_commit(self, call, work):
        if self.at_commit == "update fails":  # which SAP reports only to a caller that waits
            outcome = message("E", "Update was terminated") if call.findtext("WAIT") else message()
            return f"<RETURN>{outcome}</RETURN>"
        self.saved |= work
        return f"<RETURN>{message()}</RETURN>"

    def bapi_transaction_rollback(self, call, work):
        work.clear()
        return f"<RETURN>{message()}</RETURN>"
