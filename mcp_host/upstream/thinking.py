"""Removes the thoughts that reasoning models write before an answer."""

import re

# After a backtick, the answer is talking about the tag.
_ANYWHERE = re.compile(r"(?<!`)<think>.*?(?:</think>|\Z)", re.DOTALL)
_LEADING = re.compile(r"\s*<think>.*?</think>\s*(?=\S)", re.DOTALL)
_CODE = r"(?s:```.*?```)|`[^`\n]*`"
# With a space before it and the sentence going on, the answer is talking about the tag.
_CLOSING = re.compile(rf"""{_CODE}|(?<![ "'(])</think>|</think>(?! *[a-z,.;:)"'])""")
_CLOSING_ON_ITS_LINE = re.compile(rf"{_CODE}|^</think>(?=\r?$)", re.MULTILINE)


def without_thinking(text: str, backend: str = "sonar") -> str:
    """Remove the <think> blocks from a whole text.

    It cannot work on a stream, where a tag may be split between chunks.
    """
    if backend == "sonar":
        text = _ANYWHERE.sub("", text).strip() if "<think>" in text else text
        return _after_unopened_block(text, _CLOSING)
    # The Agent API is not known to write such blocks, so a tag there is likely part of the answer.
    if leading := _LEADING.match(text):
        return text[leading.end() :]
    return text if "<think>" in text else _after_unopened_block(text, _CLOSING_ON_ITS_LINE)


def _after_unopened_block(text: str, marks: re.Pattern[str]) -> str:
    """Cut at a closing tag outside code. Some models' prompts hold the opening one."""
    for mark in marks.finditer(text):
        if not mark[0].startswith("`"):
            return text[mark.end() :].strip() or text[: mark.start()].strip()
    return text
