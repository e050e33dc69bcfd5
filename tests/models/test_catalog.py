"""Model specs as people type them."""

import re
from pathlib import Path

import pytest

from tests.models.driver import Driver
from troth.errors import InvalidInput
from troth.models.brs import BrsModel
from troth.models.catalog import MODELS, create_model, parse_model

MANUAL = (Path(__file__).parents[2] / "docs/models.md").read_text()


@pytest.mark.parametrize("name", MODELS)
def test_every_model_loads_under_its_name_and_is_in_the_manual(name):
    model = create_model(name)
    assert model.name == name
    row = next(line for line in MANUAL.splitlines() if line.startswith(f"| `{name}` |"))
    if name != "default":
        assert all(f"`{field}=" in row for field in model.Parameters.__struct_fields__)


@pytest.mark.parametrize(
    "spec",
    [
        "brs:forgetting=0.9,discounting=true",
        " BRS: discounting = 1, forgetting = .9, ",
        "troth.models.brs.BrsModel:forgetting=9e-1,discounting=True",
        "troth.models.brs:BrsModel:forgetting=0.9,discounting=true",
    ],
)
def test_spellings_of_one_spec(spec):
    assert parse_model(spec) == (BrsModel, BrsModel.Parameters(forgetting=0.9, discounting=True))


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("", "unknown model '': choose from default, "),
        ("bsr", "unknown model 'bsr': choose from default, "),
        ("bsr:forgetting=0.9", "unknown model 'bsr'"),
        ("brs:decay=1", "no parameter 'decay': it takes forgetting, discounting"),
        ("frequentist:x=1", "it takes none"),
        ("brs:forgetting=2", "forgetting of model brs must be a number above 0 and at most 1, not '2'"),
        ("brs:forgetting=nan", "not 'nan'"),
        ("brs:forgetting", "not ''"),
        ("brs:forgetting=1,forgetting=1", "given twice"),
        ("brs:discounting=maybe", "must be true or false"),
        ("habit:cases=1.5", "a whole number at least 1"),
        ("blade:inference=x", "one of counts, moments"),
        ("yu-singh:lower=0.9", "lower (0.9) must be at most upper (0.5)"),
        ("no_such_package.Model", "No module named 'no_such_package'"),
        ("no/such/file.py:Model", "FileNotFoundError"),
        ("my_model.py", "name its class too"),
        ("math.pi", "has no subclass of troth.models.base.Model called 'pi'"),
        ("troth.models.base.Model", "must define estimate"),
    ],
)
def test_a_wrong_spec_is_refused_by_name(spec, message):
    with pytest.raises(InvalidInput, match=re.escape(message)):
        parse_model(spec)


def test_the_manuals_own_model_runs_from_a_file(tmp_path):
    path = tmp_path / "my models" / "wary.py"
    path.parent.mkdir()
    path.write_text(re.search(r"```python\n(.*?)```", MANUAL, re.DOTALL)[1])
    peer = Driver(f"{path}:Wary:penalty=5")
    peer.record("a", [1.0, 0.0])
    assert (peer.model.name, peer.trust("a")) == ("Wary", 2 / 8)


def test_a_broken_file_is_reported_with_its_error(tmp_path):
    (tmp_path / "broken.py").write_text("1 / 0")
    with pytest.raises(InvalidInput, match="ZeroDivisionError"):
        parse_model(f"{tmp_path}/broken.py:Model")
