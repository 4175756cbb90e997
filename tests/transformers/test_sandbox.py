import asyncio
from decimal import Decimal as D

import pytest

from integrations import exact_json
from integrations.sandbox import Limits, Script, ScriptError

DATA = {"long": D("1234567891011.1213141"), "id": 10**30 + 1, "kg": D("20.1")}


async def run(source, **limits):
    return await Script(source).run({"input": DATA}, Limits(**limits))


@pytest.mark.parametrize(
    ("source", "written"),
    [
        ("input", exact_json.dumps(DATA)),
        ("if input:\n    return 1\nreturn 2", "1"),
        ("input['long'] * input['long']", "1524157877515647915587294.80982731085881"),
        ("input['kg'] * 2.2, input['kg'] >= 20.1, 1 / 2 * input['kg']", "[44.22,true,10.05]"),
        ("total = {'kg': 0.0}\ntotal['kg'] += input['kg']\ntotal", '{"kg":20.1}'),
        ("a = b = []\na += [1]\nb, '%s!' % 'x', 0.5 * 3, 1.5 < 2", '[[1],"x!",1.5,true]'),
        ("import datetime\n{1: datetime.date(1975, 5, 11), 'b': {2, 1}}", '{"1":"1975-05-11","b":[1,2]}'),
        ("type = repr = float = 'pallet'\n[type + 's', input['kg'] * 0.5]", '["pallets",10.05]'),
        ("class A:\n    n = 1 + 1\nf'{A.n * 2:03d}' + f\"{input['kg'] * 2:.2f}\"", '"00440.20"'),
        ("x = 1", "null"),
    ],
)
async def test_gives_exact_plain_data(source, written):
    assert exact_json.dumps(await run(source)) == written


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("# note\n\ndef f():\n\n    return 1 + input['qty']\nf()", "in line 5: the field qty is missing"),
        ("raise ValueError('too hot')", "refused in line 1: too hot"),
        ("'a' * 10**10", "more than 128 MiB"),
        ("import time\ntime.sleep(5)", "TimeoutError"),
        ("def f():\n    f()\nf()", "RecursionError"),
        ("a = ['x' * 9999]\nfor _ in range(50):\n    a = [a, a]\na", "larger than 10 MiB"),
        ("float('nan')", "not a finite number"),
        ("b'bytes'", "type bytes"),
        ("import socket", "No module named"),
        ("import os\nos.environ", "not supported"),
    ],
)
async def test_a_failure_names_its_cause(source, cause):
    with pytest.raises(ScriptError, match=cause):
        await run(source)


async def test_files_are_out_of_reach(tmp_path):
    (tmp_path / "a").write_text("private")
    with pytest.raises(ScriptError, match="PermissionError"):
        await run(f"open({str(tmp_path / 'a')!r}).read()")


async def test_an_endless_script_is_stopped_and_holds_up_no_other():
    endless = asyncio.create_task(
        run("while True:\n    try: pass\n    except BaseException: pass", seconds=0.5)
    )
    assert await run("1 + 1") == 2
    with pytest.raises(ScriptError, match=r"time limit|more than 0\.5 s"):
        await endless


async def test_runs_share_nothing_and_print_nothing(capfd):
    await run("left = 1\ninput['kg'] = 0\nprint('content')")
    with pytest.raises(ScriptError, match="NameError"):
        await run("left")
    assert DATA["kg"] == D("20.1")
    assert "content" not in capfd.readouterr().out


def test_bad_syntax_is_refused_before_any_run():
    with pytest.raises(ScriptError, match="line 2"):
        Script("a = 1\ndef (")


async def test_a_run_with_no_decimal_gives_the_same_results_and_lines():
    script = Script("kg = input[0]['kg']\n\nif kg >= 2.5:\n    raise ValueError('heavy')\nkg * 2.2")
    assert [await script.run({"input": [{"kg": kg}]}) for kg in (1, D("1.5"))] == [D("2.2"), D("3.3")]
    for kg in (3, D("2.5")):
        with pytest.raises(ScriptError, match="refused in line 4: heavy"):
            await script.run({"input": [{"kg": kg}]})
    assert await Script("Decimal('1.5') * 2.2").run({}) == D("3.3")
