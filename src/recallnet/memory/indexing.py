"""Keeping the store's index true to its items: the catalogue of files, their features, and the postings of words.

New items are indexed in the transaction that stores them. The rest is for items that came otherwise: under format 1,
under another version of their medium, or while its plug-in was missing.
"""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from recallnet import threads
from recallnet._types import Ints
from recallnet.errors import ForgottenError, UnreachableError
from recallnet.matching.library import CONTENT, FEATURES
from recallnet.matching.medium import Features, FileMedium
from recallnet.matching.net import Net
from recallnet.matching.source import suffix_of
from recallnet.media import table
from recallnet.media.extraction import decoding, examine_as
from recallnet.media.file import File
from recallnet.memory import encoding, files
from recallnet.store.blobs import cut
from recallnet.store.catalogue import Entry
from recallnet.store.rows import Rows
from recallnet.store.store import Store

# All chosen by hand. Features that are extracted afresh are committed once they have this many bytes, which is what an
# interruption may lose: about 2,000 pictures.
_BYTES_A_COMMIT = 2**25
_MOST_REPLACEMENTS = 8  # Of commits that replace older features, since each rewrites most of the index.
_FILES_A_THREAD = 4
_WORTH_A_NOTICE = 100  # Files. Fewer take about a second.
_ROW_BYTES_AT_ONCE = 2**21


def lexicon_of(medium: FileMedium, name: str) -> str:
    """A lexicon's name in the store. It holds the medium's version, so words of two versions never meet."""
    return f"{medium.name} {medium.version} {name}"


def catalogue(store: Store, net: int, trigger: int, file: File) -> None:
    """Enter a file. Its suffix is kept only if it could be a plug-in's, since others may be as many as the files."""
    suffix = "" if file.kind in table.BUILT_IN_KINDS else suffix_of(file.name)
    store.catalogue.add(net, trigger, Entry(file.sha256, file.kind, suffix))


def index_file(store: Store, net: int, trigger: int, medium: FileMedium, features: Features | None) -> None:
    """Write a catalogued file's features and words, or note that it has none."""
    store.catalogue.set_features(net, trigger, medium.version, len(features.data) if features else None)
    if features is not None:
        for role, data in {FEATURES: features.data, **features.extra}.items():
            store.features.write(trigger, net, role, cut(data))
        for name, own in features.words.items():
            store.postings.add(net, lexicon_of(medium, name), own.words, trigger, own.values)


def has_indexed_rows(store: Store, net: int, medium: FileMedium) -> bool:
    """Whether a net whose rows are their own features has its words in the index."""
    return any(name.startswith(lexicon_of(medium, "")) for name in store.postings.names(net))


def index_new_rows(store: Store, net: int, medium: FileMedium, rows: Rows) -> None:
    """Follow a write to such a net. While it is small enough to be searched in RAM, it needs no words."""
    if has_indexed_rows(store, net, medium):
        _index_rows(store, net, medium, rows.blocks())
    elif store.size(net) > medium.resident_bytes:
        index_all_rows(store, net, medium)


def index_all_rows(store: Store, net: int, medium: FileMedium) -> None:
    """Put the words of all its rows in the place of any others."""
    drop_words(store, net)
    _index_rows(store, net, medium, store.scan(net))


def drop_words(store: Store, net: int) -> None:
    """Delete all of a net's lexicons."""
    for name in store.postings.names(net):
        store.postings.drop(net, name)


def is_catalogued(store: Store, net: int) -> bool:
    """Whether the catalogue has a net's files. A release that knows only format 1 may still have the store open."""
    if sum(section.files for section in store.catalogue.sections(net)) != store.count(net):
        return False
    return not store.forgotten or store.forgotten.isdisjoint(store.catalogue.triggers(net).tolist())


def catalogue_all(store: Store, net: Net, number: int) -> None:
    """Make the catalogue agree with a net's rows."""
    listed = set(store.catalogue.triggers(number).tolist())
    for rows in store.scan(number):
        for trigger, file in zip(rows.triggers.tolist(), encoding.decode(net, rows), strict=True):
            if trigger not in listed:
                catalogue(store, number, trigger, file)
    if gone := listed & store.forgotten:
        store.unindex(number, np.array(sorted(gone)))


def derive(store: Store, net: Net, number: int, medium: FileMedium, triggers: Ints) -> list[int]:
    """Outside a transaction: extract these files' features afresh, and index them. Returns those that are unreachable.

    Raises ValueError for a file that cannot be decoded. Those before it keep their new features.
    """
    if len(triggers) >= _WORTH_A_NOTICE:
        logging.getLogger("recallnet.index").info("indexing %d files of net %r, once only", len(triggers), net.name)
    unreachable: list[int] = []
    waiting: dict[int, Features | None] = {}

    def extract(stored: tuple[int, File]) -> int:
        trigger, file = stored
        try:
            with suppress(ForgottenError), decoding(file, f"net {net.name!r}, trigger {trigger}: "):
                waiting[trigger] = features = examine_as(medium, file).features
                return features.size if features else 0
        except UnreachableError:
            unreachable.append(trigger)
        return 0

    with store.reading():
        is_replacing = any(store.catalogue.version(number, trigger) is not None for trigger in triggers[:1].tolist())
    fewest = len(triggers) // _MOST_REPLACEMENTS if is_replacing else 0
    size = 0
    try:
        for part in threads.spans(len(triggers), _FILES_A_THREAD * threads.count()):
            with store.reading():
                stored = list(_files(store, net, number, triggers[part]))
            size += sum(threads.run(extract, stored))
            if size >= _BYTES_A_COMMIT and len(waiting) >= fewest:
                _replace_features(store, number, medium, waiting)
                size = 0
    finally:
        _replace_features(store, number, medium, waiting)
    return unreachable


def _files(store: Store, net: Net, number: int, triggers: Ints) -> Iterator[tuple[int, File]]:
    for rows in store.read(number, triggers):
        for trigger, record in zip(rows.triggers.tolist(), encoding.decode(net, rows), strict=True):
            yield trigger, files.attached(record, store, trigger, number)


def _replace_features(store: Store, net: int, medium: FileMedium, waiting: dict[int, Features | None]) -> None:
    """Write these features in one transaction, and empty `waiting`."""
    new = dict(sorted(waiting.items()))
    waiting.clear()
    if not new:
        return
    with store.indexing():
        held = [trigger for trigger in new if trigger in store]
        if indexed := [trigger for trigger in held if store.catalogue.version(net, trigger) is not None]:
            store.postings.remove(net, np.array(indexed))
        for trigger in held:
            if not store.database.is_read_only:
                store.blobs.keep_only(trigger, net, CONTENT)  # Format 1 kept features beside the content.
            store.features.keep_only(trigger, net, None)
            index_file(store, net, trigger, medium, new[trigger])
    store.settle(sum(features.size for features in new.values() if features))


def _index_rows(store: Store, net: int, medium: FileMedium, blocks: Iterable[Rows]) -> None:
    add = partial(_add_words, store, net, medium)
    batch: list[Rows] = []
    for block in blocks:
        batch.append(block)
        if sum(len(rows.data) for rows in batch) >= _ROW_BYTES_AT_ONCE:
            add(batch)
            batch = []
    add(batch)


def _add_words(store: Store, net: int, medium: FileMedium, batch: Sequence[Rows]) -> None:
    triggers = np.concatenate([np.zeros(0, np.int64), *(rows.triggers for rows in batch)])
    values = [value for rows in batch for value in rows.values()]
    for name, (own, places) in medium.words_of_rows(values).items():
        store.postings.add(net, lexicon_of(medium, name), own.words, triggers[places], own.values)
