import pickle

from robustcmp.model.keys import StateKey, keys_of
from robustcmp.model.measurements import AxisValue, State
from robustcmp.model.renames import Renames


def axes(**values):
    return tuple(AxisValue(name, value, str(value)) for name, value in values.items())


def test_a_key_ignores_the_order_and_the_spelling_of_its_axes():
    key = StateKey("sum", (AxisValue("N", 8, "2^3"), *axes(T="I8")))
    for other in axes(T="I8", N=8), axes(T="I8", N=8.0), axes(T="I8", N="8"):
        assert {key: 1}[StateKey("sum", other)] == 1
    assert pickle.loads(pickle.dumps(key)) == key
    assert key != StateKey("sum", axes(T="I8", N=9))


def test_texts_that_only_parse_as_one_number_stay_apart():
    assert len({StateKey("b", axes(V=text)) for text in ("1.1", "1.10", "01.1")}) == 3


def test_repeats_are_counted_for_each_device():
    states = [State("sum", "", device, axes(N=1)) for device in (0, 1, 0)]
    assert [key.title for key in keys_of(states)] == ["sum N=1", "sum N=1", "sum N=1 #2"]
    assert len(set(keys_of(states))) == 3


def test_a_rename_applies_only_where_the_later_states_have_the_new_name():
    old = [StateKey("copy", axes(N=1), "a.json"), StateKey("fill", axes(N=1), "a.json")]
    new = [StateKey("move", axes(Size=1), "b.json"), StateKey("fill", axes(N=1), "b.json")]
    renames = Renames.parse(["a=b", "copy=move", "N=Size", "fill=gone"], ())
    translation = renames.between(old, new)
    assert list(map(translation, old)) == new
    assert translation.used == {("a", "b"), ("copy", "move"), ("N", "Size")}
    assert not renames.between(new, new).used
