import base64
import re
from xml.etree import ElementTree

import pytest

from troth.errors import InvalidInput
from troth.reports import page
from troth.reports.page import Section, Table, check_report, drawing, new_figure, write_page


def test_users_text_stays_text_in_tables_and_figures(tmp_path):
    name = "<script>$\\nope{$\x1b 乘"
    with drawing():
        figure = new_figure()
        figure.subplots().barh([name], [1])
    write_page(tmp_path / "r.html", name, name, [Section(name, [name, Table([name], [[name]]), figure])])
    html = (tmp_path / "r.html").read_text()
    assert "<script" not in html and "\x1b" not in html and "://" not in html
    image = ElementTree.fromstring(base64.b64decode(re.search('base64,([^"]+)', html)[1]))
    assert "<script>$\\nope{$\\x1b 乘" in image.itertext()


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(page, "find_spec", lambda name: None)
    with pytest.raises(InvalidInput, match=r"\.\[report\]"):
        check_report(tmp_path / "r.html")
