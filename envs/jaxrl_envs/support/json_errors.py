"""Why a text is not JSON, in the words of the person who typed it."""

import json
import re

_CAUSES = {
    r"\s*\Z": "the file ends too soon",
    r"'": "JSON needs double quotes, not single ones",
    "[\u201c\u201d\u2018\u2019]": "JSON needs straight double quotes, not curly ones",
    r"//|/\*|#": "JSON has no comments",
    r"True|False|None": "JSON writes true, false and null",
    r"\(": "JSON has no tuples; write a list in square brackets",
}
"""By what stands at the place of the error."""


def cause(error: json.JSONDecodeError) -> str:
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if re.match(r",\s*[\]}]", after) or (before.endswith(",") and after[:1] in ("]", "}")):
        return "JSON allows no comma before a closing bracket"
    if error.msg.startswith(("Expecting", "Extra")):
        for pattern, text in _CAUSES.items():
            if re.match(pattern, after):
                return text
    if error.msg == "Expecting ',' delimiter":
        return "a comma or a closing bracket is missing"
    return error.msg.removesuffix(" at").removesuffix(" starting").lower()
