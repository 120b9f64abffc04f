"""The formats of file that Perplexity takes."""

DOC = "application/msword"
DOCX = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
TYPES_BY_ENDING = {
    **{f".{kind}": f"image/{kind}" for kind in ("png", "jpeg", "gif", "webp")},
    ".jpg": "image/jpeg",
    ".pdf": "application/pdf",
    ".rtf": "application/rtf",
    ".doc": DOC,
    ".docx": DOCX,
    **dict.fromkeys([".txt", ".md", ".markdown", ".csv", ".tsv", ".json", ".log"], "text/plain"),
}


def with_fitting_ending(name: str, media_type: str) -> str:
    """Add the format's usual ending if the name lacks it. The API requires the two to agree."""
    ending = next(end for end, kind in TYPES_BY_ENDING.items() if kind == media_type)
    return name if name.lower().endswith(ending) else name + ending
