"""The checkpoint reader."""

from pathlib import Path

import numpy as np
import pytest

from tfconform.binding import Api, Array, Code, Context, DType, Owned, Tensor, ffi, text
from tfconform_checks.capi.checkpoints import data_file, entry, write_checkpoint
from tfconform_checks.capi.expect import MALFORMED_MESSAGE, case, same
from tfconform_checks.expect import refused

UPSTREAM = "checkpoint_reader_test."
TENSORS: dict[str, Array] = {
    "layer/kernel": np.arange(6, dtype=np.float32).reshape(2, 3),
    "step": np.array(2**40, np.int64),
}
FIRST_TWO = {"extent": [{"start": 0, "length": 2}]}


def open_reader(api: Api, prefix: str) -> Owned:
    return Owned(api, api.checked.TF_NewCheckpointReader(prefix), api.TF_DeleteCheckpointReader)


def read(reader: Owned, name: str) -> Tensor:
    return Tensor(reader.api, reader.api.checked.TF_CheckpointReaderGetTensor(reader, name))


@pytest.fixture
def prefix(tmp_path: Path) -> str:
    return write_checkpoint(tmp_path / "checkpoint", TENSORS)


@pytest.mark.upstream(UPSTREAM + "ValidV2Checkpoint")
def test_lists_and_reads(api: Api, prefix: str) -> None:
    """A reader lists exactly the saved tensors, with their types, shapes and values."""
    with open_reader(api, prefix) as reader:
        count = api.TF_CheckpointReaderSize(reader)
        assert count == len(TENSORS)
        assert [text(api.TF_CheckpointReaderGetVariable(reader, index)) for index in range(count)] == list(
            TENSORS
        )
        assert [api.TF_CheckpointReaderHasTensor(reader, name) for name in ("step", "layer")] == [1, 0]
        for name, array in TENSORS.items():
            assert api.TF_CheckpointReaderGetVariableDataType(reader, name) == DType.of(array.dtype)
            assert api.TF_CheckpointReaderGetVariableNumDims(reader, name) == array.ndim
            dims = ffi.new("int64_t[]", array.ndim)
            api.checked.TF_CheckpointReaderGetVariableShape(reader, name, dims, array.ndim)
            assert tuple(dims) == array.shape
            same(read(reader, name), array)


def test_reads_what_the_library_saves(api: Api, eager: Context, tmp_path: Path) -> None:
    """What the SaveV2 op writes reads back, strings included."""
    saved, prefix = {**TENSORS, "words": np.array([b"", b"long" * 20], object)}, str(tmp_path / "saved")
    eager.execute("SaveV2", prefix, list(saved), [""] * len(saved), list(saved.values()))
    with open_reader(api, prefix) as reader:
        for name, array in saved.items():
            same(read(reader, name), array)


def test_mistakes(api: Api, prefix: str) -> None:
    """An absent checkpoint, an absent tensor and room for the wrong rank are refused."""
    with refused(code=Code.NOT_FOUND) as refusal:
        open_reader(api, prefix + "-absent")
    assert not refusal.returned
    with open_reader(api, prefix) as reader:
        with refused("absent", code=Code.NOT_FOUND):
            read(reader, "absent")
        with refused():
            api.checked.TF_CheckpointReaderGetVariableShape(reader, "layer/kernel", ffi.new("int64_t[3]"), 3)


def test_damaged_values(api: Api, prefix: str) -> None:
    """A changed byte in the data file is found by its checksum."""
    data_file(prefix).write_bytes(b"\1" + data_file(prefix).read_bytes()[1:])
    with open_reader(api, prefix) as reader, refused(code=Code.DATA_LOSS):
        read(reader, "layer/kernel")


@pytest.mark.parametrize(
    "damaged",
    [
        case("malformed", MALFORMED_MESSAGE, covers=UPSTREAM + "CorruptBundleEntryProtoReturnsDataLoss"),
        case(
            "negative_size",
            entry(DType.float32, (-5,)),
            covers=UPSTREAM + "InvalidTensorShapeInEntryReturnsDataLoss",
        ),
        case(
            "negative_slice",
            entry(DType.float32, (4,), slices=[{"extent": [{"start": -1, "length": 2}]}]),
            covers=UPSTREAM + "InvalidTensorSliceInEntryReturnsDataLoss",
        ),
        case(
            "repeated_slice",
            entry(DType.float32, (4,), slices=[FIRST_TWO, FIRST_TWO]),
            covers=UPSTREAM + "DuplicateTensorSliceInEntryReturnsDataLoss",
        ),
    ],
)
def test_damaged_index(api: Api, tmp_path: Path, damaged: bytes) -> None:
    """A checkpoint with a damaged index entry is refused with DATA_LOSS.

    Why: a program that opens a user's file must be able to report a bad one.
    """
    with refused(code=Code.DATA_LOSS):
        open_reader(api, write_checkpoint(tmp_path / "checkpoint", {}, {"damaged": damaged}))
