"""summary.md, as a Markdown parser reads it."""

from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from ctrun.runner.reports.markdown import summary_md
from ctrun.runner.results.baseline import BaselineRun
from tests.unit.reports.records import exact, measured, record_of, target_of


def tokens_of(record):
    return MarkdownIt().enable("table").parse(summary_md(record).decode())


@pytest.mark.parametrize(
    "text",
    [
        "<img src=x>",
        "a | b",
        r"a \| b",
        "` [x](y) `",
        "``*a*",
        "a\n\n# b",
        "1. a",
        "www.a.org",
        "a://b",
        ":x:",
        "%1",
        "a_b_",
        "@all #1 \x1b[2J",
        "\\",
    ],
)
def test_a_users_text_stays_text(text):
    def shape(text):
        case = measured("a", 20).replace(id=text, reason=text)
        target = target_of(case, name=text, statement=text)
        tokens = tokens_of(record_of(target, notes=[text], implementation={"name": text}))
        inner = (child for token in tokens for child in token.children or [])
        return [t.type for t in tokens], [c.type == "code_inline" or c.content for c in inner]

    assert shape(text) == shape("in_code")


def test_it_leads_with_the_verdict_and_lists_what_is_worse_first():
    names = [str(n) for n in range(30)]
    old = record_of(target_of(*(measured(name, 20) for name in names), exact("last")))
    new = record_of(target_of(*(measured(name, 20) for name in names), measured("last", 1)))
    assert b"10 more are in `junit.xml`" in summary_md(new)
    text = summary_md(new.replace(baseline=BaselineRun(Path(), old).compare(new))).decode()
    assert text.startswith("## FAIL, worse than the baseline: my codec")
    assert "**Worse than the baseline: 1 worse, 30 known.**" in text
    assert text.index("dec/last | worse") < text.index("dec/0 | known")


def test_it_stays_under_githubs_limit():
    cases = [measured(str(n), 20).replace(reason="x" * 600) for n in range(20)]
    content = summary_md(record_of(*(target_of(*cases, name=str(n)) for n in range(85))))
    assert 900_000 < len(content) < 2**20
