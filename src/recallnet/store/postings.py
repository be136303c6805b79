"""An inverted index: postings in the order of their words, so that a cue reads only the pages that hold its own.

A *posting* is two unsigned 64-bit numbers: a word, and an id that holds a trigger above a 32-bit value. A *lexicon* is
a named set of them, in one net. The store knows nothing of what words and values mean.

A lexicon is a log-structured merge tree (O'Neil and others, 1996, "The log-structured merge-tree"), of blocks that
each fill one page. New postings go to the end of level 0, unsorted. Each further level is one sorted run, and may be
several times as long as the one before. A level that overflows hands one stretch down to the next. So no write has to
wait for the whole index to be rewritten, and a word is found in one block of each level.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from recallnet._types import Array, Ints
from recallnet.errors import StoreError
from recallnet.store.database import Database

#: The bits of an id that hold the value.
VALUE_BITS = 32

_MOST_TRIGGERS = 2**31  # So that an id is positive as a signed number too.
_POSTING_BYTES = 16
_BLOCK = 1018  # The most postings whose row fits in a page.
# These were chosen by hand, on 100,000 pictures. A wider fan-out leaves fewer levels to read, and rewrites each more
# often. A stretch, with the blocks that it meets in the next level, takes about 20 MB.
_STRETCH = 128
_FAN_OUT = 8
_BLOCKS_A_READ = 128
# Of a crowd of postings, only this many blocks on each side of the word itself are read, in each level.
_REACH = 4


@dataclass(frozen=True)
class _Level:
    """The blocks of one level in order: the row of each, and its first and last words."""

    rows: Ints
    firsts: Array
    lasts: Array

    def __len__(self) -> int:
        return len(self.rows)

    def meeting(self, lows: Array, highs: Array, centres: Array | None) -> Ints:
        """The rows of the blocks that may hold words of these ranges, and that lie within reach of their centres."""
        starts = self.lasts.searchsorted(lows)
        stops = self.firsts.searchsorted(highs, "right")
        if centres is not None:
            middles = self.lasts.searchsorted(centres)
            starts = np.maximum(starts, middles - _REACH)
            stops = np.minimum(stops, middles + _REACH + 1)
        counts = np.maximum(stops - starts, 0)
        places = np.repeat(starts - counts.cumsum() + counts, counts) + np.arange(counts.sum())
        return self.rows.take(np.unique(places))


@dataclass(frozen=True)
class _Directory:
    """What a reader keeps of a lexicon, until the store changes."""

    loose: Array  # The postings of level 0, sorted.
    levels: list[_Level]


class Postings:
    """Call its methods inside a transaction. Postings come and go as arrays shaped (postings, 2)."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def lexicon(self, net: int, name: str) -> int | None:
        """A lexicon's number, if it exists."""
        sql = f"SELECT id FROM {self._schema}.lexicons WHERE net = ? AND name = ?"
        number: int | None = self._database.value(sql, net, name)
        return number

    def names(self, net: int) -> list[str]:
        """Those of a net's lexicons."""
        sql = f"SELECT name FROM {self._schema}.lexicons WHERE net = ?"
        return [name for (name,) in self._database.execute(sql, net)]

    def add(self, net: int, name: str, words: Array, triggers: Ints | int, values: Array) -> None:
        """Add a posting for each word. The first call starts the lexicon."""
        lexicon = self.lexicon(net, name)
        if lexicon is None:
            sql = f"INSERT INTO {self._schema}.lexicons (net, name) VALUES (?, ?) RETURNING id"
            lexicon = self._database.value(sql, net, name)
        if np.max(triggers, initial=0) >= _MOST_TRIGGERS:
            raise StoreError(f"{self._database.name} can index {_MOST_TRIGGERS:,} triggers; start another store")
        postings = np.empty((len(words), 2), "<u8")
        postings[:, 0] = words
        postings[:, 1] = np.asarray(triggers, np.uint64) << VALUE_BITS | values.astype(np.uint32)
        for start in range(0, len(postings), _STRETCH * _BLOCK):
            self._append(lexicon, postings[start : start + _STRETCH * _BLOCK])
            self._settle(lexicon)

    def remove(self, net: int, triggers: Ints) -> None:
        """Delete these triggers' postings. Their words are not known, so all of the net's are read."""
        for name in self.names(net):
            sql = f"SELECT id FROM {self._schema}.postings WHERE lexicon = ? ORDER BY id"
            for (row,) in self._database.execute(sql, self.lexicon(net, name)).fetchall():
                block = self._block(row)
                is_gone = np.isin(block[:, 1].view(np.int64) >> VALUE_BITS, triggers, kind="table")
                if is_gone.any():
                    self._rewrite(row, block[~is_gone])

    def drop(self, net: int, name: str) -> None:
        """Delete a whole lexicon."""
        lexicon = self.lexicon(net, name)
        self._database.execute(f"DELETE FROM {self._schema}.postings WHERE lexicon = ?", lexicon)
        self._database.execute(f"DELETE FROM {self._schema}.lexicons WHERE id = ?", lexicon)

    def runs(self, net: int, name: str, lows: Array, highs: Array, centres: Array | None = None) -> Iterator[Array]:
        """Sorted runs of postings, each valid until the next, that have every word from `lows[i]` to `highs[i]`.

        With `centres`, a range that holds many thousands of postings may be cut down to those around its centre.
        """
        directory = self._database.cached(("postings", net, name), lambda: self._directory(net, name))
        yield directory.loose
        for level in directory.levels:
            rows = level.meeting(lows, highs, centres)
            for start in range(0, len(rows), _BLOCKS_A_READ):
                yield self._read(rows[start : start + _BLOCKS_A_READ], self._buffer)

    @property
    def _schema(self) -> str:
        return self._database.index_schema

    @cached_property
    def _buffer(self) -> Array:
        return _room_for(_BLOCKS_A_READ)

    def _directory(self, net: int, name: str) -> _Directory:
        lexicon = self.lexicon(net, name)
        sql = f"SELECT max(level) FROM {self._schema}.postings WHERE lexicon = ?"
        deepest = self._database.value(sql, lexicon) or 0
        loose, *levels = (self._level(lexicon, number) for number in range(deepest + 1))
        if levels:
            self._database.widen_cache()
        return _Directory(_sorted(self._read(loose.rows)), levels)

    def _level(self, lexicon: int | None, number: int) -> _Level:
        sql = f"SELECT id, first, last FROM {self._schema}.postings WHERE lexicon = ? AND level = ?"
        table = np.fromiter(self._database.execute(sql, lexicon, number), (np.int64, 3))
        firsts, lasts = table[:, 1].view(np.uint64), table[:, 2].view(np.uint64)
        order = np.lexsort((lasts, firsts))
        return _Level(table[order, 0], firsts[order], lasts[order])

    def _length(self, lexicon: int, level: int) -> int:
        sql = f"SELECT count(*) FROM {self._schema}.postings WHERE lexicon = ? AND level = ?"
        return int(self._database.value(sql, lexicon, level))

    def _append(self, lexicon: int, postings: Array) -> None:
        """Fill up the newest block of level 0, and then start others."""
        sql = f"SELECT max(id) FROM {self._schema}.postings WHERE lexicon = ? AND level = 0"
        if (newest := self._database.value(sql, lexicon)) is not None:
            block = self._block(newest)
            room = _BLOCK - len(block)
            self._rewrite(newest, np.concatenate([block, postings[:room]]))
            postings = postings[room:]
        self._write(lexicon, 0, postings)

    def _settle(self, lexicon: int) -> None:
        """Hand stretches down until no level overflows."""
        level = 0
        while self._length(lexicon, level) > _STRETCH * _FAN_OUT**level:
            while self._length(lexicon, level) > _STRETCH * _FAN_OUT**level:
                self._hand_down(lexicon, level)
            level += 1

    def _hand_down(self, lexicon: int, level: int) -> None:
        """Merge into the next level the stretch that meets the fewest of its blocks, or all of level 0."""
        upper = self._level(lexicon, level)
        lower = self._level(lexicon, level + 1)
        rows = upper.rows
        if level:
            starts = lower.lasts.searchsorted(upper.firsts[: 1 - _STRETCH], "right")
            stops = lower.firsts.searchsorted(upper.lasts[_STRETCH - 1 :])
            rows = rows[np.argmin(stops - starts) :][:_STRETCH]
        moving = _sorted(self._read(rows))
        met = lower.rows[(lower.lasts > moving[0, 0]) & (lower.firsts < moving[-1, 0])]
        merged = _sorted(np.concatenate([self._read(met), moving]))
        for row in np.append(rows, met).tolist():
            self._database.execute(f"DELETE FROM {self._schema}.postings WHERE id = ?", row)
        self._write(lexicon, level + 1, merged)

    def _write(self, lexicon: int, level: int, postings: Array) -> None:
        sql = f"INSERT INTO {self._schema}.postings VALUES (NULL, ?, ?, ?, ?, ?)"
        for start in range(0, len(postings), _BLOCK):
            self._database.execute(sql, lexicon, level, *_packed(postings[start : start + _BLOCK]))

    def _rewrite(self, row: int, block: Array) -> None:
        if len(block):
            sql = f"UPDATE {self._schema}.postings SET first = ?, last = ?, data = ? WHERE id = ?"
            self._database.execute(sql, *_packed(block), row)
        else:
            self._database.execute(f"DELETE FROM {self._schema}.postings WHERE id = ?", row)

    def _block(self, row: int) -> Array:
        data = self._database.value(f"SELECT data FROM {self._schema}.postings WHERE id = ?", row)
        return np.frombuffer(data, "<u8").reshape(-1, 2)

    def _read(self, rows: Ints, out: Array | None = None) -> Array:
        """These blocks, end to end."""
        out = _room_for(len(rows)) if out is None else out
        size = self._database.read_into(out.data, self._schema, "postings", "data", rows.tolist())
        return out[: size // _POSTING_BYTES]


def _room_for(blocks: int) -> Array:
    return np.empty((blocks * _BLOCK, 2), "<u8")


def _sorted(postings: Array) -> Array:
    """By word. NumPy's stable sort is quick on sorted runs."""
    return postings.take(np.argsort(postings[:, 0], kind="stable"), axis=0)


def _packed(block: Array) -> tuple[int, int, memoryview]:
    """The columns `first, last, data`. SQLite's integers are signed."""
    words = block[:, 0].view(np.int64)
    return int(words[0]), int(words[-1]), block.data
