"""The <think> blocks that reasoning models behind a Sonar proxy put before their answer."""

import re

# After a backtick, the answer is talking about the tag.
_ANYWHERE = re.compile(r"(?<!`)<think>.*?(?:</think>|\Z)", re.DOTALL)
_LEADING = re.compile(r"\s*<think>.*?</think>\s*(?=\S)", re.DOTALL)


def without_thinking(text: str, backend: str = "sonar") -> str:
    """For whole texts only: in a stream, a tag may be split between chunks."""
    if backend == "sonar":
        return _ANYWHERE.sub("", text).strip() if "<think>" in text else text
    # The Agent API is not known to write such blocks, so a tag there is likely part of the answer.
    leading = _LEADING.match(text)
    return text[leading.end() :] if leading else text
