from decimal import Decimal

import pytest
from pydantic import ValidationError

from integrations.connectors.base import CallContext, Endpoint, Job
from integrations.connectors.failures import Business, Permanent
from integrations.connectors.script import Operation, ScriptConnector, ScriptSettings

CONTEXT = CallContext("MES", "tool", {"id": "user:7", "kind": "user", "name": "ana"})
COUNT = {"type": "object", "properties": {"count": {"type": "integer"}}, "required": ["count"]}


async def run(script, settings=None, **operation):
    connector = ScriptConnector(Endpoint("", 30, ScriptSettings(**settings or {})))
    arguments = {"kg": Decimal("1234567891011.1213141")}
    job = Job(Operation(script=script, **operation), "application/json", arguments, context=CONTEXT)
    return (await connector.send(connector.prepare(job, "", None), "message-1")).body


@pytest.mark.parametrize(
    ("script", "text"),
    [
        ("f\"{caller['name']} in {application}\"", "ana in MES"),
        ("arguments['kg']", "1234567891011.1213141"),
        ("True", "true"),
        ("None", ""),
        ("[1, 'a', None]", '[1,"a",null]'),
        ("()", "[]"),
    ],
)
async def test_scalars_are_plain_text_and_collections_json(script, text):
    assert await run(script) == {"content": [{"type": "text", "text": text}]}


async def test_a_dict_is_also_structured_even_with_an_ok_key():
    assert await run("{'ok': False}") == {
        "content": [{"type": "text", "text": '{"ok":false}'}],
        "structuredContent": {"ok": False},
    }


async def test_helpers_return_images_audio_and_resources():
    script = """["Look:", image(b"abc"), audio("YWJj", "audio/ogg"), resource("a://1", {"n": 1}),
        resource("a://2", b"abc"), resource_link("a://3", "Three")]"""
    assert (await run(script))["content"] == [
        {"type": "text", "text": "Look:"},
        {"type": "image", "data": "YWJj", "mimeType": "image/png"},
        {"type": "audio", "data": "YWJj", "mimeType": "audio/ogg"},
        {"type": "resource", "resource": {"uri": "a://1", "mimeType": "application/json", "text": '{"n":1}'}},
        {
            "type": "resource",
            "resource": {"uri": "a://2", "mimeType": "application/octet-stream", "blob": "YWJj"},
        },
        {"type": "resource_link", "uri": "a://3", "name": "Three"},
    ]


async def test_raising_is_a_refusal_with_the_scripts_own_words():
    with pytest.raises(Business, match="line 2") as refused:
        await run("if arguments['kg'] > 5:\n    raise ValueError('Too heavy.')")
    assert refused.value.reply.body == {"content": [{"type": "text", "text": "Too heavy."}], "isError": True}


@pytest.mark.parametrize(
    ("script", "how", "cause"),
    [
        ("arguments['line']", {}, "the field line is missing"),
        ("b'abc'", {}, "through image"),
        ("{'a': image(b'abc')}", {}, "alone or in a list"),
        ("image('not base64!')", {}, "base64"),
        ("image(b'abc', 'text/html')", {}, "image/"),
        ("resource('no scheme', 'a')", {}, "needs a URI"),
        ("[image(b'a' * 2**22)] * 3", {}, "10 MiB"),
        ("len('a' * 2**24)", {"settings": {"memory_mb": 8}}, "8 MiB"),
        ("{'count': '5'}", {"output_schema": COUNT}, "result.count must be"),
        ("5", {"output_schema": COUNT}, "must be an object"),
    ],
)
async def test_a_faulty_script_or_result_fails_by_name(script, how, cause):
    with pytest.raises(Permanent, match=cause):
        await run(script, **how)


async def test_a_result_that_fits_the_output_schema_passes():
    assert (await run("{'count': 5}", output_schema=COUNT))["structuredContent"] == {"count": 5}


@pytest.mark.parametrize(
    "fields",
    [{"script": "def ("}, {"output_schema": {"type": "array"}}, {"output_schema": COUNT | {"required": 5}}],
)
def test_a_faulty_operation_is_refused_when_saved(fields):
    with pytest.raises(ValidationError):
        Operation(**{"script": "1"} | fields)
