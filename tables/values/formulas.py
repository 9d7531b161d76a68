"""Keeping text from running as a formula when a CSV file is opened in a spreadsheet.

A leading apostrophe makes it text. Text that already has apostrophes in that place gains one
more, so reading a written file gives back exactly what was written.
"""

import pyarrow as pa
import pyarrow.compute as pc

_TRIGGER = r"^'*\s*[=+\-@＝＋－＠]"
_HARMLESS = r"^'*([+-]\d*\.?\d+([eE][+-]?\d+)?|@[\pL\pN_][\pL\pN\pM_.@-]*)$"


def _could_run(text: pa.Array) -> pa.Array:
    triggers = pc.match_substring_regex(text, _TRIGGER)
    if not pc.any(triggers).as_py():
        return triggers
    return pc.and_not(triggers, pc.match_substring_regex(text, _HARMLESS))


def escape_formulas(text: pa.Array) -> pa.Array:
    return pc.if_else(_could_run(text), pc.utf8_replace_slice(text, 0, 0, "'"), text)


def unescape_formulas(text: pa.Array) -> pa.Array:
    marked = pc.starts_with(text, "'")
    if not pc.any(marked).as_py():
        return text
    return pc.if_else(pc.and_(marked, _could_run(text)), pc.utf8_slice_codeunits(text, 1), text)
