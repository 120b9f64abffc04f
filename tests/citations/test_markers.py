import pytest

from mcp_host.citations.markers import cited_ids, without_markers


@pytest.mark.parametrize(
    ("markdown", "ids", "plain"),
    [
        ("Up.[2] Down[1][2].", [2, 1], "Up. Down."),
        ("Up [web:7] [web:3], then [1, 2], [4].", [7, 3, 1, 2, 4], "Up, then."),
        ("Up [1]and on", [1], "Up and on"),
        ("Up.[page:1][file:2, 3][web:4]", [4], "Up."),
        ("A page without an id.[web:0]", [0], "A page without an id."),
        ("增长8%。[1]出口", [1], "增长8%。出口"),
        ("From $12[1] to $30[2].", [1, 2], "From $12 to $30."),
        ("**Up[1]**\r\n\r\n- a\r\n  - b [2]\r\n", [1, 2], "**Up**\r\n\r\n- a\r\n  - b\r\n"),
        ("| a | b |\n|-|-|\n| 1 | [3] |", [3], "| a | b |\n|-|-|\n| 1 | |"),
        ("`rows[1]` is second.[2]", [2], "`rows[1]` is second."),
        ("[A page](https://a.example)[3]", [3], "[A page](https://a.example)"),
        ("\x800\x80 Up[1]", [1], "\x800\x80 Up"),
    ],
)
def test_markers_are_listed_and_removed(markdown: str, ids: list[int], plain: str) -> None:
    assert cited_ids(markdown) == ids
    assert without_markers(markdown) == plain


@pytest.mark.parametrize(
    "markdown",
    [
        "```python\nrows[1]\n```",
        "- item\n\n      rows[1]",
        "```\nrows[1] in a block that was cut short",
        "[1](https://a.example) and [see [2]](https://a.example/?q[3])",
        "![figure [1]](https://a.example/a.png)",
        "[1]: https://a.example",
        r"\( x[1] \), \[ y[2] \], $z[3]$ and $$ w[4] $$",
        "Between [0, 1], as in Miller [2019] UKSC 41",
    ],
)
def test_other_brackets_are_no_markers(markdown: str) -> None:
    assert cited_ids(markdown) == []
    assert without_markers(markdown) == markdown
