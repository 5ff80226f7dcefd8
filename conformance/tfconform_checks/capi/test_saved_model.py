"""Loading a SavedModel into a session."""

from pathlib import Path
from typing import Any

import numpy as np
import pytest

from tfconform.binding import Api, Buffer, Code, DType, Graph, Output, Session, protos
from tfconform.binding.session import session_options
from tfconform_checks.capi import messages
from tfconform_checks.capi.building import cpu_config, named
from tfconform_checks.capi.checkpoints import write_checkpoint
from tfconform_checks.capi.expect import MALFORMED_MESSAGE, same
from tfconform_checks.expect import refused

WEIGHTS = {"slope": np.array(0.5, np.float32), "offset": np.array(2, np.float32)}


def serving_graph(api: Api) -> Any:
    """y = slope * x + offset, with x parsed from Example records and the weights restored from a file."""
    with Graph(api) as graph:
        variables = [
            graph.op("VarHandleOp", dtype=np.float32, shape=(), shared_name=name) for name in WEIGHTS
        ]
        file = graph.placeholder(DType.string, name="file")
        saved = graph.add("RestoreV2", file, list(WEIGHTS), ["", ""], dtypes=[DType.float32] * 2).outputs
        assignments = [graph.add("AssignVariableOp", *pair) for pair in zip(variables, saved, strict=True)]
        graph.add("NoOp", name="restore", after=assignments)
        records, no_names = graph.placeholder(DType.string, (None,), "records"), np.array([], object)
        x = graph.op(
            "ParseExample",
            records,
            no_names,
            [],
            ["x"],
            [np.array([], np.float32)],
            sparse_types=[],
            dense_shapes=[(1,)],
        )
        slope, offset = (graph.op("ReadVariableOp", each, dtype=np.float32) for each in variables)
        graph.op("AddV2", graph.op("Mul", slope, x), offset, name="y")
        return graph.definition


@pytest.fixture
def model(api: Api, tmp_path: Path) -> Path:
    """A model with two graphs: an empty one tagged `train`, and one tagged `serve`."""
    serving = messages.MetaGraphDef(
        meta_info_def={"tags": ["serve"]},
        graph_def=serving_graph(api),
        saver_def={"filename_tensor_name": "file:0", "restore_op_name": "restore"},
        signature_def={
            "regress": {"inputs": {"in": {"name": "records:0"}}, "outputs": {"out": {"name": "y:0"}}}
        },
    )
    training = messages.MetaGraphDef(meta_info_def={"tags": ["train"]})
    content = messages.SavedModel(saved_model_schema_version=1, meta_graphs=[training, serving])
    (tmp_path / "saved_model.pb").write_bytes(content.SerializeToString())
    write_checkpoint(tmp_path / "variables" / "variables", WEIGHTS)
    return tmp_path


def load(
    graph: Graph,
    model: Path,
    tag: str = "serve",
    run_options: Buffer | None = None,
    meta: Buffer | None = None,
) -> Session:
    settings, function = (
        session_options(graph.api, cpu_config()),
        graph.api.checked.TF_LoadSessionFromSavedModel,
    )
    return Session(graph, ptr=function(settings, run_options, str(model), [tag], 1, graph, meta))


def record(x: float) -> bytes:
    example = messages.ExampleRecord(features={"feature": {"x": {"float_list": {"value": [x]}}}})
    return bytes(example.SerializeToString())


@pytest.mark.upstream("c_api_test.SavedModel")
def test_serves(api: Api, graph: Graph, model: Path) -> None:
    """The tagged graph loads with its saved weights, and serves the tensors that its signature names."""
    with (
        Buffer(api) as meta,
        load(graph, model, "serve", Buffer.of(api, protos.RunOptions()), meta) as session,
    ):
        signature = meta.parse(messages.MetaGraphDef).signature_def["regress"]
        records, y = (
            Output(named(graph, each.name.removesuffix(":0")))
            for each in (signature.inputs["in"], signature.outputs["out"])
        )
        same(
            session.run([y], {records: list(map(record, range(4)))})[0],
            np.array([[2], [2.5], [3], [3.5]], np.float32),
        )


@pytest.mark.upstream("c_api_test.SavedModelNullArgsAreValid")
def test_optional_arguments(api: Api, graph: Graph, model: Path) -> None:
    """A model loads with no run options and no buffer for its MetaGraphDef, and its graph can grow."""
    with load(graph, model) as session:
        negated = graph.op("Neg", Output(named(graph, "y")))
        same(session.run([negated], {Output(named(graph, "records")): [record(4)]})[0], [[-4]])
        api.checked.TF_CloseSession(session)


def test_mistakes(graph: Graph, model: Path) -> None:
    """An unknown tag, a folder with no model, and a damaged model are refused."""
    with refused("absent_tag", code=Code.NOT_FOUND):
        load(graph, model, "absent_tag")
    with refused(code=Code.NOT_FOUND):
        load(graph, model / "variables")
    (model / "saved_model.pb").write_bytes(MALFORMED_MESSAGE)
    with refused(code=None):
        load(graph, model)
