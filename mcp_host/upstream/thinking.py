"""The <think> blocks that reasoning models behind a Sonar proxy put before their answer."""

import re

_THINKING = re.compile(r"<think>.*?(?:</think>|\Z)", re.DOTALL)


def without_thinking(text: str) -> str:
    """For whole texts only: in a stream, a tag may be split between chunks."""
    return _THINKING.sub("", text).strip() if "<think>" in text else text
