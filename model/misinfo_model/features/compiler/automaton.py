"""Join all patterns into one automaton, sharing the states of those that begin alike."""

from collections import defaultdict
from dataclasses import dataclass

from misinfo_model.features.compiler.rules import Pattern, Phrase, Slot
from misinfo_model.features.layout import NO_COLUMN, ROOT

_LAST = 1_000_000  # the depth of a state that leads nowhere


@dataclass(frozen=True)
class State:
    depth: int  # greater than that of every state that leads here
    gap: int = 0
    column: int = NO_COLUMN
    weight: float = 0.0


class Automaton:
    def __init__(self) -> None:
        self.states = [State(depth=0)]
        self._edges: defaultdict[str, set[tuple[int, int]]] = defaultdict(set)
        self._after_slot: dict[tuple[int, Slot], int] = {}
        self._after_word: dict[tuple[int, str], int] = {}
        self._ends: dict[State, int] = {}

    def add(self, pattern: Pattern, column: int) -> None:
        state = ROOT
        for slot in pattern.slots[:-1]:
            if (state, slot) not in self._after_slot:
                depth = self.states[state].depth + max(map(len, slot.phrases))
                self._after_slot[state, slot] = self._new(State(depth, slot.gap))
                self._connect(state, slot.phrases, self._after_slot[state, slot])
            state = self._after_slot[state, slot]
        end = State(_LAST, column=column, weight=-1.0 if pattern.is_exception else 1.0)
        if end not in self._ends:
            self._ends[end] = self._new(end)
        self._connect(state, pattern.slots[-1].phrases, self._ends[end])

    def edges(self) -> dict[str, list[tuple[int, int]]]:
        """Each word's (source, target) pairs, deepest source first."""
        return {
            word: sorted(edges, key=lambda edge: (-self.states[edge[0]].depth, edge))
            for word, edges in self._edges.items()
        }

    def _new(self, state: State) -> int:
        self.states.append(state)
        return len(self.states) - 1

    def _connect(self, source: int, phrases: frozenset[Phrase], target: int) -> None:
        for phrase in sorted(phrases):  # a set's order would change the numbering from run to run
            state = source
            for word in phrase[:-1]:
                if (state, word) not in self._after_word:
                    self._after_word[state, word] = self._new(State(self.states[state].depth + 1))
                    self._edges[word].add((state, self._after_word[state, word]))
                state = self._after_word[state, word]
            self._edges[phrase[-1]].add((state, target))
