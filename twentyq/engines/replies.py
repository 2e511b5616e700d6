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
    rf"(?i:\b(?:answer|(?:correct|best|right) (?:option|choice|one)|choice(?=\")){LINK}){CHOSEN}",
    rf"(?i:\bI(?:['’]d|['’]ll| would| will)? (?:pick|choose|select|say|go with)){LEAD}({LETTER})",
    rf"({LETTER})\)? (?:is (?:the )?(?:correct|right|best|answer|most)|fits best)\b",
    rf"^(?i:(?:I think )?it(?: is|['’]s| must be)|option|choice|sure[!,]){LEAD}({LETTER})(?! is\b)",
)
OPENING = rf"^[(\[]?({LETTER}|[a-z](?=[.)] ))(?=[.):\],]|\s*$| [-–—(A-Z]| because| since)"
DOUBT = r"(?i)\b(?:not|never|neither|except|wrong|wrongly|incorrect|cannot|unable|sorry)\b|n['’]t\b"
DENIED = r"\)?(?: \([^)]*\))?,? (?:is (?:not|wrong|incorrect)|would apply|but)\b"
CORRECTION = r"(?i)\b(?:wait|actually|correction|on reflection|final answer)\b"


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
    masked = text
    for option in map(_plain, map(str, options)):  # the D of "Vitamin D" is no choice
        if len(option) > 3 and re.search(LETTER, option):
            masked = masked.replace(option, option.lower() + "\u200b")
    openings = list(re.finditer(OPENING, masked, re.MULTILINE))
    listed = len({match[1] for match in openings}) > 1
    if listed:  # it goes through the options, so only a letter alone on its line chooses
        openings = [m for m in openings if not _bare(masked[m.end() :].partition("\n")[0])]
    stated = next(filter(None, (_stated(pattern, masked) for pattern in STATEMENTS)), [])
    claims = [m for m in openings if not stated or m.start() == 0] + stated
    if len({match[1].upper() for match in claims}) > 1 and not re.search(CORRECTION, masked):
        return None
    if claims or listed:
        return _settled(claims[-1], letters, texts) if claims else None
    return _by_text(text, letters, texts)


def _stated(pattern: str, text: str) -> list[re.Match[str]]:
    """The statements of this form, but for those that the words around them deny."""
    return [
        match
        for match in re.finditer(pattern, text)
        if not re.search(DOUBT, re.split(r"[.,;:!?\n]", text[: match.start()])[-1])
        and not re.match(DENIED, text[match.end(1) :])
    ]


def _plain(reply: str) -> str:
    """Without thinking, Markdown, LaTeX or tags."""
    text = re.split(r"(?i)[<\[]/(?:think|thinking|reasoning)[>\]]", reply)[-1]
    text = re.split(r"(?i)[<\[](?:think|thinking|reasoning)[>\]]", text)[0]
    text = re.split(r"\n\s*(?:Question|Q):", text.strip())[0]  # a base model runs on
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
    return text.strip(" \n.,:;!()[]{}\"'“”‘’。\u200b").casefold()


def _settled(match: re.Match[str], letters: list[str], texts: list[str]) -> str | None:
    """The matched letter, unless it is no option, is hedged, or comes with another's text."""
    letter, rest = match[1].upper(), match.string[match.end(1) :]
    hedged = re.match(ALTERNATIVE, rest) or re.search(
        rf"{LETTER} (?:or|and) $", match.string[: match.start(1)]
    )
    if letter not in letters or hedged:
        return None
    named = _bare(rest.partition("\n")[0])
    return None if named and named in texts and named != texts[letters.index(letter)] else letter


def _by_text(text: str, letters: list[str], texts: list[str]) -> str | None:
    """A first sentence that opens or closes with one option's text, or closes with a letter."""
    sentence = re.split(r"(?<=[.!?])\s|\n", re.sub(r" \([A-Z]\)", "", text))[0]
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
