"""The links of the page: from wherever a rule is named to its card, and from the card back."""

import re
from collections.abc import Sequence

from treecompile.document.blocks import Block, Bullets, Card, Heading, Picture
from treecompile.document.wording import Wording

# A quoted value is matched whole, so that a category such as “R2” is not taken for a rule.
_TOKEN = re.compile(r"(“[^”]*”|\w(?:[\w.-]*\w)?)")
_ORDINARY = re.compile(r"[\d.e-]+|[A-Za-z][a-z]*")


class Links:
    def __init__(self, words: Wording, blocks: Sequence[Block]) -> None:
        model = words.model
        ids = [rule.id for rule in model.policy("A link").rules]
        # In a sentence, an id that could be a number, a word, a field or an outcome is left alone.
        names = [*map(words.field, model.used), *map(words.outcome, model.outcomes)]
        taken = {token for name in names for token in _TOKEN.findall(name)}
        self._ids = {each for each in ids if not _ORDINARY.fullmatch(each)} - taken
        self.cards = {block.id for block in blocks if isinstance(block, Card)}
        self._back = {each: [(f"row-{each}", words("link_row"))] for each in ids}
        for picture in (block for block in blocks if isinstance(block, Picture)):
            for rule in picture.rules:
                self._back[rule].append((f"leaf-{rule}", words("link_leaf")))
        heading = ""
        for number, block in enumerate(blocks, 1):
            if isinstance(block, Heading):
                heading = block.text
            elif isinstance(block, Bullets):
                for place, item in enumerate(block.items, 1):
                    text = words("link_point", heading=heading, number=place)
                    for rule in self._ids.intersection(_TOKEN.findall(item)):
                        self._back[rule].append((f"point-{number}-{place}", text))

    def pieces(self, text: str) -> list[tuple[str, bool]]:
        """The text in pieces, each with whether it is a rule's id."""
        return [(piece, piece in self._ids) for piece in _TOKEN.split(text) if piece]

    def back(self, rule: str) -> list[tuple[str, str]]:
        """The other places that show a rule: the anchor of each, and what to call it."""
        return self._back[rule]
