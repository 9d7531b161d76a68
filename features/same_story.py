"""Cascades that are one story: their first posts have nearly the same text, or the same link."""

import re
from collections.abc import Sequence
from html import unescape
from urllib.parse import parse_qsl, urlencode

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from spreadcast.core.errors import InputError
from spreadcast.features.near_copies import near_copies
from spreadcast.graphs.cascade_arrays import Cascades

# Chinese follows a link without a space, so a link ends where ASCII does, unless that is in the
# middle of a path such as /wiki/地震.
_LINK = re.compile(r"https?://[!#-;=?-Z^-{}~]+(?:(?<=[/=_-])\w[\w%/.=&?-]*)?", re.IGNORECASE)
_ENTITY = re.compile(r"&#?\w{1,10};")  # without the semicolon, &region= would be ®ion=
_TAG_LINK = re.compile(r'<a [^<>]{0,500}class="[^"<>]{0,100}\b(?:mention|hashtag)\b[^<>]{0,500}>')
_PARTS = re.compile(r"https?://(?:www\.|m\.|mobile\.)?([^/?#]*)([^?#]*)\??([^#]*)#?(.*)", re.I)
_TRACKING = re.compile(r"utm_\w+|fbclid|gclid|igsh(id)?|mc_[ce]id|ref(_src|_url)?|si|spm|feature")
_TRACKING_ON_TWITTER = ("s", "t")
_TWITTER = ("twitter.com", "x.com")
_NOT_THE_STORY = re.compile(
    r"""
    </?[a-z][^<>]{0,1000}>      # Mastodon's texts are HTML
    | ^RT\ @\w+:
    | @[\w.-]{1,30}
    | \[[^\[\]\x00-\x7f]{1,5}\] # Weibo's emoticons, such as [泪]
    """,
    re.VERBOSE,
)
_SIGNATURE = 3  # one author's different texts under one link, which make it a signature


def same_stories(
    cascades: Cascades, as_of: float = np.inf, texts: Sequence[str | None] | None = None
) -> np.ndarray:
    """Group the cascades whose first posts have nearly the same text, or the same link.

    Parameters
    ----------
    cascades
        From `read_cascades`. A cascade that is named by a link has that link.
    as_of
        On the cascades' clock. Only earlier posts count.
    texts
        A text or None for each cascade. By default they are those of the export's first posts.

    Returns
    -------
    numpy.ndarray
        For each cascade, the position of the earliest one that is the same story. One that stands
        alone, or had not begun, has its own.

    Examples
    --------
    >>> from spreadcast import read_cascades
    >>> posts = pd.DataFrame({"cascade": [1, 2, 3], "user": list("abc"), "time": [1, 2, 3]})
    >>> hoax = "The dam above the town has burst, leave your homes now"
    >>> same_stories(read_cascades(posts), texts=[hoax, "Lunch!", f"URGENT {hoax}!!"]).tolist()
    [0, 1, 0]
    """
    if texts is None:
        texts = cascades.before(as_of).texts.reindex(range(len(cascades))).tolist()
    elif len(texts) != len(cascades):
        raise InputError(f"There are {len(texts):,} texts for {len(cascades):,} cascades.")
    begun = np.count_nonzero(cascades.began < as_of)  # cascades are in order of their start
    written = [_as_written(text) if isinstance(text, str) else "" for text in list(texts)[:begun]]
    copies = near_copies([_wording(text) for text in written])
    by_text = _earliest(copies, len(cascades))

    names = cascades.names[:begun].to_pylist()
    links = pd.DataFrame(
        [
            (cascade, link)
            for cascade, (name, text) in enumerate(zip(names, written, strict=True))
            for link in _links(f"{name} {text}")
        ],
        columns=["cascade", "link"],
    ).astype({"cascade": int})
    links["author"] = cascades.user[cascades.start[links.cascade]]
    links["text"] = by_text[links.cascade]
    uses = links.groupby(["link", "author"]).text.transform("nunique")
    links = links[~links.link.isin(links.link[uses >= _SIGNATURE])]
    linked = np.array([links.cascade, links.groupby("link").cascade.transform("min")], int)
    return _earliest(np.hstack([copies, linked]), len(cascades))


def _as_written(text: str) -> str:
    """Mastodon turns mentions and hashtags into links, which the author never gave."""
    return _ENTITY.sub(lambda entity: unescape(entity[0]), _TAG_LINK.sub("", text))


def _wording(text: str) -> str:
    return _NOT_THE_STORY.sub(" ", _LINK.sub(" ", text))


def _links(text: str) -> set[str]:
    """The pages that a text links to, each spelled in one way. A home page is no story.

    >>> _links("See HTTP://www.Example.org/Dam/?utm_source=x#top. Or https://example.org/")
    {'example.org/Dam'}
    """
    pages = set()
    for found in _LINK.finditer(text):
        is_cut = found[0].endswith("...") or text.startswith("…", found.end())
        parts = _PARTS.match(found[0].rstrip(".,;:!?)'"))
        if is_cut or not parts:
            continue
        host, path, query, fragment = parts.groups()
        host = host.lower()
        kept = [
            (name, value)
            for name, value in parse_qsl(query, keep_blank_values=True)
            if not _TRACKING.fullmatch(name)
            and not (host in _TWITTER and name in _TRACKING_ON_TWITTER)
        ]
        page = path.rstrip("/")
        if kept:
            page += "?" + urlencode(sorted(kept))
        if fragment.startswith(("/", "!")):  # a page of a one-page site, and no place in a page
            page += "#" + fragment
        if page:
            pages.add(host + page)
    return pages


def _earliest(pairs: np.ndarray, count: int) -> np.ndarray:
    """For each of `count` items, the least of those that the pairs connect it to."""
    links = coo_array((np.ones(pairs.shape[1]), tuple(pairs)), (count, count))
    component = connected_components(links, directed=False)[1]
    return np.unique(component, return_index=True)[1][component]
