"""Numbers as people write them: with thousands marks, decimal commas, or as `<1`."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spreadcast.tables.table import Table, encode, is_text, matches
from spreadcast.tables.values.dates import Refusal

_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_GROUPED = r"^[+-]?[1-9]\d{0,2}(%s\d{3})+(%s\d+)?$"
_MISSING = r"(?i)^(|na|n/a|nan|null|none|-|–|#n/a|\\n)$"


def mostly_numbers(text: pa.Array | pa.ChunkedArray) -> bool:
    head = pc.utf8_trim_whitespace(text[:1000].cast(pa.string())).drop_null()
    head = head.filter(~matches(head, _MISSING))
    is_dotted_date = matches(head, r"^\d\d?\. ?\d\d?\. ?\d{2}(\d\d)?\b|^\d{4}\.\d\d?\.\d")
    is_number = matches(head, r"^[-+−<]?[\pN.．][\pN．\pZ,.']*([eE][+-]?\d+)?$") & ~is_dotted_date
    return bool(len(head) and is_number.mean() > 0.5)


def parse_numbers(text: pa.Array, refuse: Refusal) -> np.ndarray:
    """The marks are settled over the whole column. What is no number gives NaN."""
    text = pc.replace_substring(pc.replace_substring_regex(text, r"[\pZ']", ""), "−", "-")
    comma_groups, point_groups = (
        matches(text, _GROUPED % marks) for marks in ((",", r"\."), (r"\.", ","))
    )
    has_comma, has_point = matches(text, ","), matches(text, r"\.")
    is_short = matches(text, r"^[+-]?\d{1,3}$")
    if (has_comma & ~comma_groups).any() or (point_groups & ~matches(text, _NUMBER)).any():
        if (has_point & ~point_groups).any():
            odd = has_comma if has_comma.any() else point_groups
            raise refuse("has another decimal mark than other rows. Use one.", int(odd.argmax()))
        text = pc.replace_substring(pc.replace_substring(text, ".", ""), ",", ".")
    elif has_comma.any() and not (is_short.any() or has_point.any() or matches(text, ",.*,").any()):
        cause = "could have a decimal comma or a thousands mark. Write it without the comma."
        raise refuse(cause, int(has_comma.argmax()))
    elif has_point.any() and (point_groups | is_short).all() and matches(text, r"^\d{3}$").any():
        cause = "could have a decimal point or a thousands mark. Write the column without marks."
        raise refuse(cause, int(has_point.argmax()))
    text = pc.replace_substring(text, ",", "")
    return (
        pc.if_else(matches(text, _NUMBER), text, None)
        .cast(pa.float64())
        .to_numpy(zero_copy_only=False)
    )


def is_numeric(column: pa.ChunkedArray) -> bool:
    if is_text(column):
        return mostly_numbers(column) or mostly_numbers(column[-1000:])
    kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
    return any(is_kind(column.type) for is_kind in kinds)


def read_numbers(table: Table, position: int) -> np.ndarray:
    """A column of values, NaN where one is missing. Google Trends' `<1` is 0.5."""
    column = table.columns[position]

    def refuse(cause: str, row: int) -> Exception:
        value = str(column[row].as_py())[:60]
        return table.error(f"the value {value!r} in {table.names[position]!r} {cause}", row)

    if is_text(column):
        codes, text = encode(column)
        text = pc.utf8_trim_whitespace(pc.utf8_normalize(text, "NFKC"))
        missing = matches(text, _MISSING)
        text = pc.if_else(missing, "0", text)
        below_one = matches(text, r"^< ?1$")
        parsed = parse_numbers(
            pc.if_else(below_one, "0", text),
            lambda cause, i: refuse(cause, int((codes == i).argmax())),
        )
        unreadable = np.append(np.isnan(parsed), False)[codes]
        values = np.append(np.where(missing, np.nan, parsed + 0.5 * below_one), np.nan)[codes]
    else:
        values = column.cast(pa.float64(), safe=False).to_numpy()
        unreadable = np.zeros(len(values), bool)
    if (bad := unreadable | np.isinf(values)).any():
        raise refuse("is no number. Mend it, or leave the cell empty.", int(bad.argmax()))
    return values
