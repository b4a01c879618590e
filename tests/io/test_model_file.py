import json
import zipfile
from io import BytesIO

import numpy as np
import pytest
from hypothesis import given, strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from finmine import InputError
from finmine.io import _model_file
from finmine.io._model_file import read_model, write_model

STATE = {"names": ["a", "b"], "weights": np.arange(500.0)}
KEYS = st.text() | st.sampled_from(["$array", "$float", "$pairs"]) | st.integers()
LEAVES = (
    st.none()
    | st.floats()
    | st.integers()
    | st.text()
    | arrays(st.sampled_from(["f8", "i8", "u1", "?"]), array_shapes(min_dims=0, min_side=0))
)
STATES = st.recursive(LEAVES, lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner))


def saved(state):
    stream = BytesIO()
    write_model("example", state, stream)
    return stream.getvalue()


def rewritten(path, changes, *, sign=False):
    with zipfile.ZipFile(BytesIO(saved(STATE))) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members |= {name: change(members[name]) for name, change in changes.items()}
    if sign:
        del members["sha256.txt"]
        members["sha256.txt"] = _model_file._checksum(members)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("models") / "model.finmine"


@given(state=STATES)
def test_any_state_comes_back_equal(path, state):
    path.write_bytes(saved({"state": state}))
    np.testing.assert_equal(read_model(path), ("example", {"state": state}))


@given(share=st.floats(0, 0.999))
def test_a_truncated_file_is_refused(path, share):
    content = saved(STATE)
    path.write_bytes(content[: int(share * len(content))])
    with pytest.raises(InputError, match="cut short"):
        read_model(path)


def test_a_changed_byte_is_refused_or_changes_nothing(path):
    content = saved(STATE)
    for place in range(len(content)):
        path.write_bytes(content[:place] + bytes([content[place] ^ 0x11]) + content[place + 1 :])
        try:
            found = read_model(path)
        except InputError:
            continue
        np.testing.assert_equal(found, ("example", STATE))


def test_an_edit_that_was_zipped_again_is_refused(path):
    with pytest.raises(InputError, match="checksum"):
        read_model(rewritten(path, {"manifest.json": lambda text: text.replace(b'"a"', b'"z"')}))


def test_a_newer_format_asks_for_an_upgrade(path):
    def newer(text):
        return json.dumps(json.loads(text) | {"version": 99})

    with pytest.raises(InputError, match=r"format 99.*Upgrade"):
        read_model(rewritten(path, {"manifest.json": newer}))


def test_an_oversized_file_is_refused_before_it_is_unpacked(path):
    with pytest.raises(InputError, match="too large"):
        read_model(rewritten(path, {"manifest.json": lambda text: text + b" " * 2**26}))


def test_a_pickled_array_is_never_unpickled(path, tmp_path):
    class Tripwire:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    pickled = BytesIO()
    np.save(pickled, np.array([Tripwire()]))
    with pytest.raises(InputError, match="array of object"):
        read_model(rewritten(path, {"arrays/0.npy": lambda _: pickled.getvalue()}, sign=True))
    assert not (tmp_path / "ran").exists()
