"""Which items hold which texts. Texts that fold alike share one slot of the tape, so a copy is never a rival."""

import numpy as np

from recallnet._types import Ints
from recallnet.matching.filters import EVERYTHING, Filter
from recallnet.media.text.folding import Folded
from recallnet.media.text.tape import NO_OWNER, Tape


class Texts:
    """The texts of one net. A slot's owner is the oldest item that holds its text."""

    def __init__(self, tape: Tape | None = None) -> None:
        self.by_trigger: dict[int, Folded] = {}
        self._slots: dict[str, int] = {}  # By folded text.
        self._holders: list[list[int]] = []  # The triggers of each slot.
        self._tape = tape or Tape()
        self._waiting: list[int] = []  # The triggers that the tape has not been told of.

    def __len__(self) -> int:
        """The number of different texts."""
        return len(self._slots)

    @property
    def tape(self) -> Tape:
        """It is brought up to date only when it is needed, which it is not for tags and duplicates."""
        if self._waiting:
            unwritten = range(len(self._tape.owners), len(self._holders))
            self._tape.add([self.text(slot) for slot in unwritten], [self._holders[slot][0] for slot in unwritten])
            slots = [self._slots[self.by_trigger[trigger].text] for trigger in self._waiting]
            np.minimum.at(self._tape.owners, slots, self._waiting)
            self._waiting = []
        return self._tape

    def add(self, trigger: int, folded: Folded) -> None:
        """Take in an item's text."""
        self.by_trigger[trigger] = folded
        slot = self._slots.setdefault(folded.text, len(self._holders))
        if slot == len(self._holders):
            self._holders.append([])
        self._holders[slot].append(trigger)
        self._waiting.append(trigger)

    def remove(self, triggers: list[int]) -> None:
        """Drop these items. A text that nobody holds is not kept."""
        tape = self.tape
        gone = set(triggers)
        emptied = []
        for text in {self.by_trigger.pop(trigger).text for trigger in triggers}:
            slot = self._slots[text]
            self._holders[slot] = [trigger for trigger in self._holders[slot] if trigger not in gone]
            if self._holders[slot]:
                tape.owners[slot] = min(self._holders[slot])
            else:
                emptied.append(self._slots.pop(text))
        tape.remove(emptied)

    def slot_of(self, text: str) -> int | None:
        """That of a folded text, if it is stored."""
        return self._slots.get(text)

    def text(self, slot: int) -> str:
        """The folded text of a slot."""
        return self.by_trigger[self._holders[slot][0]].text

    def holders(self, slot: int | None, allowed: Filter = EVERYTHING) -> Ints:
        """The allowed triggers of a slot, oldest first."""
        return allowed.select(np.array([] if slot is None else sorted(self._holders[slot]), np.int64))

    def oldest_holder(self, slot: int, allowed: Filter) -> int:
        """The first of `holders`."""
        return int(self.tape.owners[slot] if allowed.triggers is None else self.holders(slot, allowed)[0])

    def quoting(self, passage: str) -> list[int]:
        """The slots whose texts contain a folded passage."""
        return [slot for text, slot in self._slots.items() if passage in text]

    def owners(self, allowed: Filter) -> Ints:
        """The tape's owners, without those of the slots that no allowed item holds."""
        if allowed.triggers is None:
            return self.tape.owners
        held = (self.by_trigger[trigger] for trigger in allowed.triggers.tolist() if trigger in self.by_trigger)
        slots = [self._slots[folded.text] for folded in held]
        owners = np.full_like(self.tape.owners, NO_OWNER)
        owners[slots] = self.tape.owners[slots]
        return owners
