"""Identity terms: finding them in a text, and putting one in another's place."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import msgspec


class _Listed(msgspec.Struct, forbid_unknown_fields=True):
    kind: str
    terms: tuple[str, ...]
    of_people: bool = False


class _File(msgspec.Struct, forbid_unknown_fields=True):
    people: str
    sets: list[_Listed]


@dataclass(frozen=True)
class TermSet:
    kind: str
    terms: tuple[str, ...]
    pattern: re.Pattern[str]  # a link, or else any article and a term

    def first_in(self, text: str) -> str | None:
        """The term as it is listed."""
        written = next((m["term"] for m in self.pattern.finditer(text) if m["term"]), "").lower()
        return next((term for term in self.terms if term.lower() == written), None)

    def swapped(self, text: str, old: str, new: str) -> str:
        def swap(found: re.Match[str]) -> str:
            written, article = found["term"] or "", found["article"] or ""
            if written.lower() != old.lower() or old == new:
                return found[0]
            if written == old:
                term = new
            elif written.isupper() or written.islower():
                term = new.upper() if written.isupper() else new.lower()
            else:
                term = new[0].upper() + new[1:]
            vowel = new.lower().startswith((*"aeiou", "lgbt"))
            return f"{article[0]}{'n' * vowel} {term}" if article else term

        return self.pattern.sub(swap, text)


@cache
def term_sets() -> list[TermSet]:
    file = msgspec.toml.decode(Path(__file__).with_name("terms.toml").read_bytes(), type=_File)
    people = f"(?= (?:{'|'.join(file.people.split())})\\b)"
    return [
        TermSet(
            each.kind,
            each.terms,
            re.compile(
                rf"https?://\S+|(?<![\w@])(?P<article>an? )?(?P<term>{'|'.join(each.terms)})\b"
                + (people if each.of_people else ""),
                re.IGNORECASE,
            ),
        )
        for each in file.sets
    ]
