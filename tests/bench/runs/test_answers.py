"""The answer that was given is read, and nothing else is taken for one."""

import json

import pytest

from medomni.bench.agents.doors.thoughts import final_text
from medomni.bench.agents.doors.wire import Usage, read_answer
from medomni.bench.agents.mock_wire import render
from medomni.bench.agents.scaffolds.answers import read_reply, read_submission
from medomni.bench.mock_model import Script, Turn
from medomni.bench.sandbox.base import InvalidAnswer
from medomni.core.contracts.built_task import Target
from tests.bench.runs.rig import ANSWER, SUBMISSION

DEATH = Target(name="death", metric="auc", classes=(0, 1))
DEATH_IN_TIME = Target(name="death", metric="concordance", kind="time_to_event", horizon=48)
STAY = Target(name="icu_days", metric="mae", question="How long will the stay be, in days?")
GRADE = Target(name="grade", metric="kappa", classes=(0, 1, 2))
HBA1C = Target(name="hba1c", metric="mae", question="What was HbA1c, in %?")


@pytest.mark.parametrize(
    "reply",
    [
        *("death,0.3", "Death: 30%", "death = 30 percent", "death;0,3", "death,3e-1", "- **death**: `.3`."),
        *("1. death: 0.3", "| target | p |\n|---|---|\n| death | 0.3 |", "death,0.3 (30%)", "P(death) = 0.3"),
        *("My final answer is death, 0.3", "The probability of death is about 30%.", "death: 0.3 (frail)"),
        *("<answer>death,0.3</answer>", r"$\boxed{\text{death}, 30\%}$", "Lactate is 4. So, death: 0.3"),
        *('{"death": 0.3}', '```json\n{\n "death": "30%"\n}\n```', "{'death': 0.3}", '{"probability": 0.3}'),
        '{"predictions": [{"target": "death", "prediction": 0.3, "confidence": 0.9}]}',
        '{"why": "death,0.9 is too high", "death": {"probability": 0.3}}',
        *(
            "0.3",
            "30%",
            "She is frail.\nAnswer: 0.3",
            "Frail.\n**Final answer**\n0.3",
            "death,0.3\ndeath,30%",
        ),
        *(
            "death,0.9\nNo, wait.\ndeath,0.3",
            '{"death": 0.9}\nRather:\ndeath,0.3',
            "death,0.3\r\n\r\nTake care.",
        ),
        *("death,<number>\ndeath,0.3", "death,0.3\nThe baseline risk of death is 10%.", "death\t0.3"),
        *("Death risk: 25-35%\n\ndeath,0.3", "death,0.9\nNo.\nFinal answer: 0.3\nTake care."),
        *("death,0.3\nDeath: lactate 4.2 drives it.", "death,0.3\nFor the risk of death, 3 things matter."),
        *("death 0.3", "## Death\n0.3", "<death>0.3</death>\n<confidence>0.9</confidence>"),
        *(
            "I estimate a 30% risk of death.",
            "Risk of in-hospital death: 30%",
            "[Analysis]\nFrail.\ndeath,0.3",
        ),
        "death,0.3\nIn older cohorts:\nRisk: 0.9",
        *("death,<0.3>", "death,[0.3]", "\ufeffdeath\uff0c30\uff05\u200b", "death \u2013 0.3"),
        *("death (probability): 0.3", "death: 0.3 (95% CI 0.2-0.4)", "I would put the risk of death at 30%."),
        *("death,0.9\nCorrection: 0.3", "death,0.9\nRevised estimate: 30%"),
        *("death,0.3\n\nThe base rate of death: 25%", r"The final answer is $\boxed{0.3}$. I hope it helps."),
    ],
)
def test_a_reply_with_one_meaning_is_read(reply):
    for target in (DEATH, DEATH_IN_TIME):
        assert read_reply(final_text(reply), [target]) == {"death": 0.3}


@pytest.mark.parametrize(
    "reply",
    [
        *(
            "death,30",
            "death,0.2-0.4",
            "death: 0.2 or 0.4",
            "death,<0.1",
            "death,0,5",
            "death: 1 2",
            "death,yes",
        ),
        *("death,0.9\nNo.\ndeath,0.2 given the lactate\nBye.", "death,0.9\nNo.\nAnswer: 0.2 or 0.3"),
        *(r"death: \leq 0.1", "death,0.3*2", r"death: \frac{0}{1}", "<lactate>0.3</lactate>"),
        *("death,0.9\nWait, that is too high. Make it 0.3.", "death,0.9\nI cannot tell.\ndeath,unknown"),
        *("death,[0.2,0.4]", "death: 0.3 (95% CI 0.2-0.4) or 0.5"),
        *("death,0.2\ndeath,0.8", "death,0.2; death,0.8", '{"death": 0.2, "death": 0.8}', '{"death": true}'),
        *(
            '{"death": [0.2, 0.8]}',
            '{"death": null}',
            '{"lactate": 0.3}',
            '{"name": "lactate", "value": 0.3}',
        ),
        *("The oxygen was 30%.", "Her FiO2:\n0.3", "The risk of death, 0.3 or so", "If septic, death: 0.8"),
        *("I cannot say death,0.9", "no_death,0.7", "No death: 0.7", "death,0.3 (40%)", "death,130%", ""),
        *("death,0.9\nOr rather:\ndeath,0.2 to 0.3", "death,0.9\nMake that death,0.2", '{"death": NaN}'),
        *("death,0.9\nRather:\ndeath: between 0.2 and 0.3\nThanks.\nBye.", '{"a":' * 5000),
    ],
    ids=lambda reply: reply[:40],
)
def test_a_reply_in_doubt_is_not_read(reply):
    with pytest.raises(InvalidAnswer):
        read_reply(reply, [DEATH])


def test_several_targets_and_their_scales():
    expected = {"death": 0.3, "icu_days": 2.5}
    for reply in ("death,0.3\nICU days: 2.5 days", "Answer: death=30%, icu_days=2.5", json.dumps(expected)):
        assert read_reply(reply, [DEATH, STAY]) == expected
    for reply in ("death,icu_days\n0.3,2.5", "| ICU days | death |\n|---|:-:|\n| 2.5 | 30% |"):
        assert read_reply(reply, [DEATH, STAY]) == expected
    assert read_reply("hba1c,6.5%", [HBA1C]) == {"hba1c": 6.5}
    unclear = {"icu_days,48 hours": STAY, "icu_days,30%": STAY, "icu_days: 1,200": STAY, "grade,50%": GRADE}
    unclear["ICU days: 2 days\nThat is so far.\nI cannot say more."] = STAY
    for reply, target in unclear.items():
        with pytest.raises(InvalidAnswer):
            read_reply(reply, [target])
    with pytest.raises(InvalidAnswer):
        read_reply("0.3", [DEATH, STAY])


@pytest.mark.parametrize(
    "text",
    [
        *("target,prediction\ndeath,30%", "death,0.3", "death: 0.3", "death\n0.3", "0.3", '{"death": 0.3}'),
        *("target;probability\ndeath;0,3", 'target,prediction\ndeath,"0,3"', "```csv\ndeath,0.3\n```"),
    ],
)
def test_a_submission_with_one_meaning_is_read(text):
    assert read_submission(text.encode(), [DEATH]) == {"death": 0.3}


@pytest.mark.parametrize(
    "text", ["0.2\n0.8", "0,1", "death\n0.2\n0.8", "target,risk,value\ndeath,0.2,0.8", "death,30", "[0.3]"]
)
def test_a_submission_in_doubt_is_not_read(text):
    with pytest.raises(InvalidAnswer):
        read_submission(text.encode(), [DEATH])


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        *(
            (f"<{name}>", f"</{name}>")
            for name in ("think", "Thinking", "thought", "reasoning", "seed:think")
        ),
        ("[THINK]", "[/THINK]"),
        ("◁think▷", "◁/think▷"),
        ("<|begin_of_thought|>", "<|end_of_thought|>"),
        ("<|START_THINKING|>", "<|END_THINKING|>"),
        ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
        ("<|channel>thought", "<channel|>"),
        ("<unused94>thought", "<unused95>"),
    ],
)
def test_a_draft_is_never_the_answer(opening, closing):
    draft = "\ndeath,0.9\n"
    for thought in (opening + draft + closing, draft + closing, opening * 2 + closing + draft + closing):
        assert read_reply(final_text(f"{thought}death,0.3"), [DEATH]) == {"death": 0.3}
        assert "0.9" not in final_text(thought)
    assert "0.9" not in final_text(opening + draft)
    assert read_reply(final_text(f"death,0.3{opening}{draft}{closing}"), [DEATH]) == {"death": 0.3}


def test_reasoning_fields_and_parts_are_no_text():
    parts = [{"type": "reasoning", "text": "death,0.9"}, {"type": "text", "text": "Unsure."}]
    reply = {"choices": [{"message": {"content": parts, "reasoning": "death,0.9"}}]}
    assert read_answer("chat/completions", json.dumps(reply).encode()).text == "Unsure."


def test_a_stream_may_count_its_tokens_in_an_event_with_no_choices():
    said = b'data: {"choices": [{"delta": {"content": "death,0.3"}, "finish_reason": "stop"}]}\n\n'
    counted = b'data: {"usage": {"prompt_tokens": 2, "completion_tokens": 1}}\n\n'
    assert read_answer("chat/completions", said + counted).usage == Usage(2, 1)
    with pytest.raises(ValueError, match="broke off"):
        read_answer("chat/completions", said + b'data: {"error": {"message": "lost"}}\n\n')


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("api", "reason", "stop"),
    [
        ("chat/completions", "length", "token cap"),
        ("chat/completions", "content_filter", "content filter"),
        ("chat/completions", "guardrail_intervened", "content filter"),
        ("chat/completions", None, None),
        ("responses", "max_output_tokens", "token cap"),
        ("responses", "content_filter", "content filter"),
        ("responses", None, None),
        ("messages", "max_tokens", "token cap"),
        ("messages", "refusal", "content filter"),
        ("messages", "model_context_window_exceeded", "full context"),
        ("messages", None, None),
    ],
)
def test_every_api_says_why_it_stopped(api, reason, stop, stream):
    whole, events = render(api, {"stream": stream}, "m", "text", None, Usage(1, 1), reason)
    assert read_answer(api, (events or json.dumps(whole)).encode()).stop == stop


def test_shell_is_told_what_is_wrong_with_its_submission(rig):
    rig.task()
    wrong = Turn(bash=f"printf 'target,prediction\\ndeath,30' > {SUBMISSION}")
    script, heard = Script(turns=[wrong, Turn(text="Done."), Turn(bash=ANSWER), Turn(text="Done.")]), []
    rig.run(rig.agent(lambda request: heard.append(request.texts[-1]) or script(request)), limit=1)
    assert rig.values() == [0] and "outside 0 to 1" in heard[2] and len(heard) == 4
