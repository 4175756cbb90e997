import base64
import json
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from integrations.secrecy import scan, tokens

AGENT = scan.Scanner([], [*scan.issued_token_shapes(), *scan.TOKEN_SHAPES])


@given(st.text(min_size=8, max_size=40).filter(lambda text: text not in scan.REDACTED), st.binary(max_size=5))
def test_a_secret_is_found_in_every_usual_spelling(secret, before):
    scanner, data = scan.Scanner([secret]), secret.encode()
    encoded = [
        encode(before + data + b"tail").decode() for encode in (base64.b64encode, base64.urlsafe_b64encode)
    ]
    in_json = json.dumps(secret, ensure_ascii=False)
    for spelling in (secret, quote(secret, safe=""), quote_plus(secret), data.hex(), in_json, *encoded):
        ((key, [value]),) = scanner.clean({spelling: [f"<{spelling}>"]}).items()
        assert scan.REDACTED in key
        assert scan.REDACTED in value


def test_a_short_secret_is_found_only_as_a_word():
    assert scan.Scanner(["1234"]).clean(["a\n1234", 1234, 912345]) == [
        f"a\n{scan.REDACTED}",
        scan.REDACTED,
        912345,
    ]


@pytest.mark.parametrize(
    "token",
    [
        *(tokens.generate(kind) for kind in tokens.PREFIXES),
        base64.b64encode(f"scada:{tokens.generate('inbound')}".encode()).decode(),
        "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjM0In0.c2lnbmF0dXJl",
        "AKIA" + "A1" * 8,
        "sk-proj-" + "a" * 30,
        "-----BEGIN RSA PRIVATE KEY-----\nMIIabc\n-----END RSA PRIVATE KEY-----",
        "postgresql://erp:hunter2@",
    ],
    ids=range(9),
)
def test_token_shapes(token):
    assert token[-14:-2] not in AGENT.clean({"note": f"see\n{token} now"})["note"]


def test_plant_data_is_left_alone():
    data = [
        "task-2027-000000000000000000000000000000001",
        "Bearer plate 7",
        "http://mes:80/a@b",
        "0" * 64,
        10**30,
    ]
    assert AGENT.clean(data) is data
