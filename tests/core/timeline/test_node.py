import pickle
from dataclasses import FrozenInstanceError, replace

import pytest

from medomni.core.timeline.predicates import AllOf, AnyEvent, AnyOf, Match

PARTS = (Match(("A",), low=1.0), AnyEvent())


def test_nodes_are_equal_only_with_the_same_class_and_fields():
    same = [
        AllOf(PARTS),
        AllOf((Match(low=1.0, codes=("A",)), AnyEvent())),
        pickle.loads(pickle.dumps(AllOf(PARTS))),
    ]
    others = [AnyOf(PARTS), AllOf(PARTS[::-1]), AllOf((replace(PARTS[0], low=2.0), AnyEvent())), (PARTS,)]
    assert len(set(same)) == 1
    assert len({*same, *others}) == 1 + len(others)
    assert repr(AnyOf((AnyEvent(),))) == "AnyOf(parts=(AnyEvent(),))"


def test_a_node_cannot_be_changed():
    match = Match(("A",))
    for name in ("codes", "low", "no_such_field"):
        with pytest.raises(FrozenInstanceError):
            setattr(match, name, 1)
        with pytest.raises(FrozenInstanceError):
            delattr(match, name)
    assert match == Match(("A",))
