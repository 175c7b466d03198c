"""Random ACES tasks that use the whole language but its known defects, and a dataset full of ties."""

import random

CODES = ("ADMIT//A", "ADMIT//B", "LEAVE", "LAB//1", "LAB//2", "DRUG")
VALUES = (0.5, 1.1, 1.3, 2)
DURATIONS = ("1h", "2h", "3 hours", "90m", "6h", "0.5h", "1h 30m", "7200s", "1d")


def random_shards(seed):
    rng = random.Random(seed)
    rows = []
    for subject in range(40):
        facts = [rng.choice(["SEX//F", "SEX//F", "SEX//M"]), rng.choice(["ADULT"] * 5 + ["CHILD"])]
        rows += [(subject, None, fact) for fact in facts for _ in range(rng.choice([0, 1, 1, 1, 1, 2]))]
        for _ in range(rng.choice([0, 1, 8, 25, 50, 120])):
            value, unit = rng.choice([None, float("nan"), *VALUES]), rng.choice([None, "mg", "g"])
            rows.append((subject, rng.randrange(-6, 24), rng.choice(CODES), value, None, None, unit))
    rng.shuffle(rows)
    return {"train/0": rows}


class RandomTask(random.Random):
    def flip(self, chance=0.5):
        return self.random() < chance

    def plain(self):
        code = self.choice(
            [
                self.choice(CODES),
                {"any": self.sample(CODES, 3)},
                {"regex": self.choice(["^ADMIT", r"LAB//\d", "E|2$"])},
            ]
        )
        predicate = {"code": code} | ({"unit": "mg"} if self.flip(0.1) else {})
        for bound, values in (("value_min", VALUES[:3]), ("value_max", VALUES[2:])):
            if self.flip(0.25):
                predicate[bound] = self.choice([None, *values])
                predicate |= {f"{bound}_inclusive": self.flip()} if self.flip(0.7) else {}
        return predicate

    def files(self):
        """The task, and its predicates file."""
        predicates = {f"p{i}": self.plain() for i in range(4)}
        for i in range(3):
            parts = self.sample(list(predicates), 2) + (["female"] if self.flip(0.1) else [])
            predicates[f"d{i}"] = {"expr": f"{self.choice(['and', 'or', 'or'])}({', '.join(parts)})"}
        self.names = list(predicates)
        predicates |= {"female": {"code": "SEX//F", "static": True}, "unused": "???"}
        overrides = {"predicates": {"p0": predicates["p0"], "p1": self.plain(), "spare": {"code": "???"}}}
        predicates["p0"] = "???"

        windows, times = {}, ["trigger"]
        for i in range(self.choice([1, 1, 2, 2, 3, 4])):
            windows[f"w{i}"] = self.window(times)
            times += [f"w{i}.start", f"w{i}.end"]
        self.choice(list(windows.values()))["label"] = self.choice(self.names)
        # ACES swaps the ends of a backward fixed window.
        forward = [window for window in windows.values() if "end - " not in (window["start"] or "")]
        if not forward:
            return self.files()
        self.choice(forward)["index_timestamp"] = self.choice(["start", "end"])
        trigger = self.choice(self.names * 2 + ["_ANY_EVENT", "_RECORD_START", "_RECORD_END"])
        task = {"predicates": predicates, "trigger": trigger}
        task["windows"] = dict(self.sample(list(windows.items()), len(windows)))
        if self.flip(0.2):
            self.choice([task, overrides])["patient_demographics"] = {"adult": {"code": "ADULT"}}
        return task, overrides

    def event(self, edge):
        return self.choice([*self.names, "_ANY_EVENT", edge])

    def window(self, times):
        later, earlier = f" -> {self.event('_RECORD_END')}", f" <- {self.event('_RECORD_START')}"
        shift = self.choice(DURATIONS)
        near = self.choice(times) + self.choice(
            ["", "", "", "", f" + {shift}", f" - {shift}", later, earlier]
        )
        length = self.choice(DURATIONS)
        if self.flip(0.6):
            far = self.choice([f"start + {length}", f"start -> {self.event('_RECORD_END')}", None])
            window = {"start": near, "end": far}
        else:
            far = self.choice([f"end - {length}", f"end <- {self.event('_RECORD_START')}", None])
            window = {"start": far, "end": near}
        window |= {"start_inclusive": self.flip(), "end_inclusive": self.flip()}
        if "start ->" in (window["end"] or "") and window["end_inclusive"]:
            window["start_inclusive"] = True  # Else ACES lets an excluded event end the window.
        counted = self.sample(
            self.names * 2 + ["_ANY_EVENT", "_RECORD_START", "_RECORD_END"], self.choice([0, 0, 1, 1, 2])
        )
        counts = ["(None, 0)", "(1, None)", "(0, 2)", "(, 3)", "(1,)", "(1, 4)", "(None, 6)"]
        return window | {"has": {name: self.choice(counts) for name in counted}}
