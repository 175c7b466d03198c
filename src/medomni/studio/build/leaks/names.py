"""What a column's name hints at, in several languages. Structure and values come first."""

import re
import unicodedata
from typing import Literal


def _pattern(*parts: str) -> re.Pattern[str]:
    """`<` and `>` mark where a word starts and ends. Other parts are found in `noteenteredoffset`."""
    return re.compile("|".join(parts).replace("<", "(?:^|[^a-z])").replace(">", "(?![a-z])"))


_ENTRY = _pattern(
    "store|entered|<enter|entry|verif|result|report|<issue|<sign(ed|off|_|at)|recorded|creat(e|ion)|insert|avail|valid",
    "updat|modif|revis|amend|correct|<edit|changed|releas|approv|finali[sz]|save|documented|<filed|coded",
    "erfass|eingabe|eingetragen|freig|befund|aender|ander(t|ung)|gespeichert|dokumentiert",
    "saisi|enregistr|rendu|<maj>|registr(o|ad|at|az)|informe|actualiz|atualiz|liberad|laudo|refert",
    "invoer|ingevoerd|gewijzigd|uitslag|autoris|wynik|ввод|результат|录入|报告|审核|登録|報告|입력|보고",
)
_DEATH = _pattern(
    "death|<dead|died|deceas|<dod>|expire|mortal|surviv|verstorb|<tod(es|>)|sterbe|deces|fallec|muert|obito",
    "<mort[eo]?>|overl[ei]|zgon|смерт|умер|死亡|사망",
)
_DISCHARGE = _pattern("disch|entlass|sortie|egreso|<alta>|dimission|ontslag|wypis|выписк|出院|退院|퇴원")
_END = _pattern(
    "<end(e|ed|s)?>|end(time|date|offset|zeit)|(case|op|ane)end|stop|<out>|out(time|date)|until|<to>|<left>",
    "<closed|remov|expir|depart|<exit|<bis>|beend|<fin[e]?>|<fim>|termin|salida|hasta|saida",
    "verfall|ablauf|haltbar|caduc|vencim|peremp|scadenz|有效期|失效|停止",
    "<eind|koniec|конец|окончан|结束|終了|종료",
)
# A planned or later step is neither an entry nor proof of anything.
_STEP = _pattern(
    "start|begin|schedul|plann|<due|<next|follow|debut|inicio|inizio|geplant|nachst|naechst|<termin>",
    "previst|programad|proxim|<cita>|prevu|prochain|计划|预约|预计|开始|予定",
    "export|extract|<etl>|<dwh>|snapshot|abzug|extracc|导出|抽取",
)
_OUTCOME = _pattern(
    "outcome|<last|<final|<los>|(icu|unit|hosp|hospital)los>|length.?of.?stay|disposition|readmi|autops",
    "verweildauer|liegedauer|<letzte|duree.?(de.?)?sejour|<derni|estancia|<ultim|desenlace|desfecho|<esito",
    "degenza|ligduur|<laatste|исход|转归|住院天数|転帰",
)
_SUMMARY = _pattern("total|<max|<min>|<worst|<peak|<actual|<sum>|cumul|gesamt|totaal|<ever>|overall")
_EARLIER = _pattern(
    "prior|previous|<prev>|<pre>|preop|preicu|<past|histor|<hx>|baseline|famil|since|before|<ago>",
    "expected|plann|menstr|<lmp>|meal|known.?well|last.?(year|month|week|name|[0-9])|vaginal|nasal",
    "wound|<vor|anamnes|anteced|anterior|previo|preced",
)
_UNCHANGING = _pattern(
    "<age>|<sex|gender|<race|ethnic|blood.?(group|type)|height|birth|<alter>|geschlecht|blutgruppe|<edad|<idade"
)
_OFFSET = _pattern("offset|versatz|decalage")
_TIME = _pattern("time|date|<at>|<min|<sec|<hour|zeit|datum|heure|<hora|fecha|tijd")


def _folded(name: str) -> str:
    """Without the accents of Latin letters."""
    return re.sub(r"(?<=[a-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFD", name.lower()))


def _has(pattern: re.Pattern[str], name: str) -> bool:
    return bool(pattern.search(unicodedata.normalize("NFC", _folded(name))))


def role_of_time(name: str) -> Literal["entry", "end", "step"] | None:
    """For a column of times: when its row was entered or revised, when something ended, or another step."""
    if _has(_ENTRY, name) and not re.search(r"valid.?(until|to|from)", name):
        return "entry"
    if any(_has(pattern, name) for pattern in (_END, _DISCHARGE, _DEATH)):
        return "end"
    return "step" if _has(_STEP, name) else None


def names_a_death(name: str) -> bool:
    return _has(_DEATH, name)


def names_a_discharge(name: str) -> bool:
    return _has(_DISCHARGE, name) and not _has(_EARLIER, name)


def names_an_outcome(name: str) -> bool:
    is_foretold = bool(re.search("predict|risk", name))
    return (
        not _has(_EARLIER, name)
        and not is_foretold
        and any(_has(p, name) for p in (_DEATH, _DISCHARGE, _OUTCOME))
    )


def names_a_summary(name: str) -> bool:
    """A weaker hint: total protein is honest, and a total dose is not."""
    return _has(_SUMMARY, name) and not _has(_EARLIER, name) and not re.search("protein|chol|bili", name)


def hours_in(name: str) -> int:
    """How far into a stay a name such as `creatinine_day3` or `sofa_72h` points; 0 if it does not."""
    if _has(_EARLIER, name) or "vitamin" in name:
        return 0
    day = re.search(r"(?:day|tag|jour|dia|giorno|dag|pod|_[dj])_?(\d+)", _folded(name))
    hour = re.search(r"(\d+)_?(?:h|hrs?|hours?)(?![a-z])", name)
    # Days may be counted from 0 or from 1, so the third is taken at its earliest.
    return max(24 * (int(day[1]) - 1) + 1 if day else 0, int(hour[1]) if hour else 0)


def names_a_trait(name: str) -> bool:
    """Something that a stay does not change."""
    return _has(_UNCHANGING, name)


def names_an_offset(name: str) -> bool:
    """For a column of numbers."""
    return _has(_OFFSET, name) or (_has(_ENTRY, name) and _has(_TIME, name))


def share_a_word(name: str, other: str) -> bool:
    """As `culture` and `culture_reported` do."""
    return bool(set(re.findall(r"[^\W\d_]{3,}", name)) & set(re.findall(r"[^\W\d_]{3,}", other)))
