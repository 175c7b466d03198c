"""Parts a model's final text from the thinking that some servers leave in it."""

import re

_NAME = r"(?:\w{1,20}:)?(?:think|thinking|thoughts?|reasoning|reflection|scratchpad|analysis|inner_monologue)"
_SPELLINGS = (
    (rf"<{_NAME}(?: [^<>\n]{{0,80}})?>", rf"</{_NAME} ?>"),
    (rf"<\|{_NAME}\|>", rf"<\|/{_NAME}\|>"),
    (r"\[think(?:ing)?\]", rf"\[/{_NAME}\]"),  # Any other word in brackets may be a heading.
    (rf"◁{_NAME}▷", rf"◁/{_NAME}▷"),
    (rf"<\|(?:begin_of|start)_{_NAME}\|>", rf"<\|end(?:_of)?_{_NAME}\|>"),
    (r"<\|open\|>think<\|sep\|>", r"<\|close\|>think<\|sep\|>"),
    (r"<\|channel\|>(?:analysis|commentary)", r"<\|channel\|>final|assistantfinal"),
    (r"<\|channel>thought", r"<channel\|>"),
    (r"<unused94>", r"<unused95>"),
    (r"\AHere is my thought process:", r"Here is my response:"),
)
_OPENING, _CLOSING = ("|".join(marks) for marks in zip(*_SPELLINGS, strict=True))
_MARK = re.compile(f"(?P<opening>{_OPENING})|{_CLOSING}", re.IGNORECASE)


def final_text(text: str) -> str:
    """A thought with no end runs to the end of the text; one with no opening began in the chat template."""
    kept: list[str] = []
    start: int | None = 0  # Null within a thought.
    for mark in _MARK.finditer(text):
        if not mark["opening"]:
            kept, start = kept if start is None else [], mark.end()
        elif start is not None:
            kept.append(text[start : mark.start()])
            start = None
    return "\n".join(kept if start is None else [*kept, text[start:]])
