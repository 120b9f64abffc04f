"""`files`: what is sent, what is refused by name, and what history keeps."""

import base64
import hashlib
import json
import os

import pytest

from mcp_host.limits import MAX_FILE_BYTES
from support import faults
from support.app import answer_of, error_of
from support.processes import run
from support.upstream import CREATE

PNG, PDF = b"\x89PNG\r\n\x1a\n-image-", b"%PDF-1.7 confidential figures"


@pytest.fixture
def shared(home):
    (folder := home / "My Documents").mkdir()
    return folder


@pytest.fixture
def app(start_app, shared):
    return start_app(shared_folders=["~/My Documents"])


def parts_sent(upstream):
    return upstream.seen(CREATE)[-1].body["input"][-1]["content"][1:]


def test_each_format_is_sent_in_the_form_that_the_api_takes(app, upstream, shared):
    files = {
        "really a png.jpg": (PNG, None),
        "Report.PDF": (PDF + os.urandom(600_001), "Report.PDF"),
        "scan": (PDF, "scan.pdf"),
        "a.docx": (b"PK\x03\x04...", "a.docx"),
        "a.doc": (b"\xd0\xcf\x11\xe0...", "a.doc"),
        "saved by Word.doc": (rb"{\rtf1 x}", "saved by Word.doc.rtf"),
        "Zoë.csv": ("\ufeffé,1\r\n".encode(), "Zoë.csv.txt"),
    }
    for name, (content, _) in files.items():
        (shared / name).write_bytes(content)
    answer_of(app.call(query="What are these?", files=[str(shared / name) for name in files]))
    image, *documents = parts_sent(upstream)
    assert image["image_url"] == f"data:image/png;base64,{base64.b64encode(PNG).decode()}"
    sent = [(base64.b64decode(part["file_data"]), part["filename"]) for part in documents]
    assert sent == [(c.removeprefix(b"\xef\xbb\xbf"), n) for c, n in [*files.values()][1:]]


def test_an_address_is_passed_on_and_not_fetched(app, upstream):
    urls = ["https://a.org/x.PNG?s=1", "https://arxiv.org/pdf/1706.03762#page=2"]
    answer_of(app.call(query="These?", files=urls))
    assert parts_sent(upstream) == [
        {"type": "input_image", "image_url": urls[0]},
        {"type": "input_file", "filename": "1706.03762.pdf", "file_url": urls[1][:-7]},
    ]


def test_the_content_makes_calls_identical_and_is_not_kept(app, upstream, shared, home):
    one, two = shared / "one.pdf", shared / "two.pdf"
    for path in (one, two):
        path.write_bytes(PDF)
    for form in (str(one), f' "{two}" ', one.as_uri(), "~/My Documents/one.pdf", "one.pdf"):
        answer_of(app.call(query="This?", files=form))
    assert len(upstream.seen(CREATE)) == 1
    [kept] = json.loads(run("history", "--json").stdout)[0]["request"]["files"]
    assert (kept["name"], kept["digest"]) == ("one.pdf", hashlib.sha256(PDF).hexdigest())
    stored = b"".join(f.read_bytes() for f in home.glob(".perplexity-tray/history.db*"))
    assert (PDF in stored, base64.b64encode(PDF) in stored) == (False, False)
    one.write_bytes(PDF + b" changed")
    answer_of(app.call(query="This?", files=[str(one)]))
    assert len(upstream.seen(CREATE)) == 2


def test_a_file_that_cannot_go_is_refused_by_name(app, upstream, shared, home):
    (home / "My Documents 2").mkdir()
    for path in (home / "secret.pdf", home / "My Documents 2/near.pdf", shared / "good.pdf"):
        path.write_bytes(PDF)
    (shared / "link.pdf").symlink_to(home / "secret.pdf")
    (shared / "loop").symlink_to("loop")
    os.mkfifo(shared / "pipe.txt")
    contents = {"a.svg": b"<svg/>", ".env": b"A=1", "empty.txt": b"", "fake.png": b"text"}
    for name, content in (contents | {"wide.txt": "é".encode("utf-16")}).items():
        (shared / name).write_bytes(content)
    with (shared / "big.pdf").open("wb") as big:
        big.truncate(MAX_FILE_BYTES + 1)
    outside = ["../secret.pdf", "link.pdf", "../My Documents 2/near.pdf", "/no/such/file.pdf"]
    outside += ["loop/../link.pdf"]
    for name, reason in {
        **dict.fromkeys(outside, "is not in a folder"),
        **dict.fromkeys(["a.svg", ".env", "https://a.org/page.html"], "is not in a format"),
        "gone.pdf": "does not exist",
        "pipe.txt": "is a folder or a device",
        "empty.txt": "is empty",
        "fake.png": "does not hold",
        "wide.txt": "is not UTF-8",
        "big.pdf": "is over the limit of 50 MB",
        "http://a.org/a.pdf": "should be an address that starts with https",
    }.items():
        assert f"{name} {reason}" in error_of(app.call(query="This?", files=["good.pdf", name]))
    assert "secret" not in error_of(app.call(query="?", files=["https://me:secret@a.org/a.pdf"]))
    assert "30" in error_of(app.call(query="These?", files=["good.pdf"] * 31))
    assert upstream.seen(CREATE) == []


def test_no_folder_is_shared_at_first_but_the_terminal_attaches_anything(start_app, upstream, home):
    (home / "a.pdf").write_bytes(PDF)
    assert "shared_folders" in error_of(start_app().call(query="?", files=[str(home / "a.pdf")]))
    assert run("ask", "This?", "--file", str(home / "a.pdf")).returncode == 0
    assert parts_sent(upstream)[0]["filename"] == "a.pdf"


def test_a_file_is_sent_whole_again_after_a_rate_limit(app, upstream, shared):
    (shared / "a.pdf").write_bytes(PDF * 20_000)
    upstream.fail(CREATE, faults.api_error(429, "rate_limit", headers={"retry-after": "0"}))
    answer_of(app.call(query="This?", files=["a.pdf"]))
    first, second = upstream.seen(CREATE)
    assert first.body == second.body
