"""Reading the choice out of a chat reply. When in doubt, there is none."""

import re
import unicodedata
from collections.abc import Sequence

from twentyq.questions.question import LETTERS

KEPT = 2000  # characters read at each end of a long reply

# A capital on its own: not the article "A" or the pronoun "I", unless the next word shows it.
LETTER = (
    r"(?<![\w'’-])(?:[B-HJ-Z](?![\w'’]|-\w|\.\w)|[AI](?![\w'’]|-\w|\.\w)"
    r"(?! (?!(?:is|as|since|because|seems|or|and|would be)\b)[a-z0-9]))"
)
LOWER = r"(?<![\w'’])[a-z](?=[.)\]]?\s*$|\))"
ALTERNATIVE = rf"[.)]?\s*(?:,|/|&|,? ?\b(?:or|and)\b)\s*(?i:maybe |possibly |option )?\(?{LETTER}"
LEAD = r"[\s:=\"'(\[-]*(?i:(?:option|choice|letter)\s*:?\s*)?[(\[\"']?"
LINK = r"(?:\s+(?:is|would|will|must|should|appears|seems|to|be|here|most|likely|probably))*"
CHOSEN = rf"{LEAD}({LETTER}|{LOWER})"
# Ways to state a choice, the most explicit first.
STATEMENTS = (
    rf"(?i:\bfinal answer{LINK}){CHOSEN}",
    rf"(?i:\b(?:answer|(?:correct|best|right) (?:option|choice|one)){LINK}){CHOSEN}",
    rf"(?i:\bI(?:['’]d|['’]ll| would| will)? (?:pick|choose|select|say|go with)){LEAD}({LETTER})",
    rf"({LETTER})\)? is (?:the )?(?:correct|right|best|answer)\b",
    rf"^(?i:(?:I think )?it(?: is|['’]s| must be)|option|choice){LEAD}({LETTER})(?! is\b)",
)
OPENING = rf"^[(\[]?({LETTER}|[a-z](?=[.)] ))(?=[.):\],]|\s*$| [-–—(A-Z]| because| since)"
DOUBT = r"(?i)\b(?:not|never|neither|except|wrong|incorrect|cannot|unable|sorry)\b|n['’]t\b"


def read_choice(reply: str | None, options: Sequence[str]) -> str | None:
    """The letter of the option that `reply` chooses, or None if it chooses none or several."""
    if not isinstance(reply, str):
        return None
    text, letters = _plain(reply), list(LETTERS[: len(options)])
    texts = [_bare(_plain(str(option))) for option in options]
    if (letter := _bare(text).upper()) in letters:
        return letter
    if text and texts.count(_bare(text)) == 1:
        return letters[texts.index(_bare(text))]
    for pattern in STATEMENTS:
        if found := list(re.finditer(pattern, text)):
            return _settled(found[-1], letters, texts)  # a model may correct itself
    if found := list(re.finditer(OPENING, text, re.MULTILINE)):
        # Lines that open with different letters list the options; a letter alone still chooses.
        alone = [m for m in found if not _bare(text[m.end() :].partition("\n")[0])]
        for matches in (found, alone):
            if len({match[1] for match in matches}) == 1:
                return _settled(matches[0], letters, texts)
        return None
    return _by_text(text, letters, texts)


def _plain(reply: str) -> str:
    """Without thinking, Markdown, LaTeX or tags."""
    text = re.split(r"(?i)</(?:think|thinking|reasoning)>", reply)[-1]
    text = re.split(r"(?i)<(?:think|thinking|reasoning)>", text)[0]
    text = text if len(text) <= 2 * KEPT else f"{text[:KEPT]}\n{text[-KEPT:]}"
    text = re.sub(
        r"\\(?:text|textbf|mathrm|mathbf)\{([^{}]*)\}", r"\1", unicodedata.normalize("NFKC", text)
    )
    text = re.sub(r"\\boxed\{([^{}]*)\}", r" final answer: \1 ", text)
    text = re.sub(
        r"</answer>|<\|\w+\|>|</s>|[*_`$#]|\\[()\[\]]", "", text.replace("<answer>", "answer: ")
    )
    return re.sub(r"\s*\n\s*", "\n", re.sub(r"[^\S\n]+", " ", text)).strip()


def _bare(text: str) -> str:
    return text.strip(" \n.,:;!()[]{}\"'“”‘’。").casefold()


def _settled(match: re.Match[str], letters: list[str], texts: list[str]) -> str | None:
    """The matched letter, unless it is no option, is hedged, or comes with another's text."""
    letter, rest = match[1].upper(), match.string[match.end(1) :]
    hedged = re.match(ALTERNATIVE, rest) or re.search(
        rf"{LETTER} (?:or|and) $", match.string[: match.start(1)]
    )
    denied = re.match(r"\)? is (?:not|wrong|incorrect)\b", rest)
    if letter not in letters or hedged or denied:
        return None
    named = _bare(rest.partition("\n")[0])
    return None if named and named in texts and named != texts[letters.index(letter)] else letter


def _by_text(text: str, letters: list[str], texts: list[str]) -> str | None:
    """A first sentence that opens or closes with one option's text, or closes with a letter."""
    sentence = re.split(r"(?<=[.!?])\s|\n", text)[0]
    plain = _bare(sentence)
    present = [t for t in texts if t and re.search(rf"(?<!\w){re.escape(t)}(?!\w)", plain)]
    longest = [t for t in present if not any(t != other and t in other for other in present)]
    if sentence.endswith("?") or re.search(r"(?i)\b(?:sorry|I can(?:not|['’]t))\b", sentence):
        return None
    if len(longest) == 1:
        option = re.escape(longest[0])
        opens = re.match(rf"{option}(?:$|[,;:]| is (?:the|correct|right)\b)", plain)
        closes = re.search(rf"(?:\bis|\bare|\bbe|['’]s|:) {option}(?:$|,)", plain)
        if opens or (closes and not re.search(DOUBT, plain.replace(longest[0], ""))):
            return letters[texts.index(longest[0])]
    hint = r"(?i:\b(?:probably|likely|definitely|so|therefore|thus|is|be|with),?)"
    last = re.search(rf"{hint} \(?({LETTER})\)?[.!]?$", text)
    alone = len(set(re.findall(LETTER, text))) == 1 and not re.search(DOUBT, text)
    return last[1] if last and alone and last[1] in letters else None
