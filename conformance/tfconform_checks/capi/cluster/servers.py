"""Server definitions, and the servers and clients that they describe."""

from typing import Any

import pytest

from tfconform.binding import Api, CData, Context, ffi, protos, schema, sized
from tfconform_checks.capi.cluster.network import unused_address

schema.define("""
message JobDef { string name = 1; map<int32, string> tasks = 2; }
message ClusterDef { repeated JobDef job = 1; }
message CoordinationConfig {
    string service_type = 1; string service_leader = 2; int64 heartbeat_timeout_in_ms = 5;
}
message ServerExperiments { string collective_group_leader = 1; CoordinationConfig coordination_config = 23; }
message ServerConfig { map<string, int32> device_count = 1; ServerExperiments experimental = 16; }
message ServerDef {
    ClusterDef cluster = 1; string job_name = 2; int32 task_index = 3;
    ServerConfig default_session_config = 4; string protocol = 5;
}
""")
ServerDef = schema.message("ServerDef")

NEEDS_SERVERS = [pytest.mark.thorough, pytest.mark.isolated]
TIMEOUT_MS = 300_000  # never reached: the check's own limit comes first
_ONE_CPU = {"CPU": 1, "GPU": 0}


def task_name(task: int, job: str = "worker") -> str:
    return f"/job:{job}/replica:0/task:{task}"


def cpu(task: int, job: str = "worker") -> str:
    return f"{task_name(task, job)}/device:CPU:0"


def call_in_any_release(api: Api, function: str, *arguments: Any) -> None:
    """Some functions gained a last argument, `clear_existing_contexts`, in 2.17. It is passed as false."""
    gained = len(api.function_type(function).args) - len(arguments) - 1
    getattr(api.checked, function)(*arguments, *[False] * gained)


class Cluster:
    """Every server runs in this process. One that has started cannot be stopped, so none is deleted."""

    def __init__(self, api: Api) -> None:
        self.api = api
        self.jobs: dict[str, dict[int, str]] = {}

    def assign(self, task: int, job: str = "worker") -> None:
        """Give a task a new address, at which nothing listens yet."""
        self.jobs.setdefault(job, {})[task] = unused_address()

    def definition(self, task: int, job: str = "worker", **experimental: Any) -> Any:
        return ServerDef(
            cluster={"job": [{"name": name, "tasks": tasks} for name, tasks in self.jobs.items()]},
            job_name=job,
            task_index=task,
            protocol="grpc",
            default_session_config={"device_count": _ONE_CPU, "experimental": experimental},
        )

    def new_server(self, task: int, job: str = "worker") -> CData:
        return self.api.checked.TF_NewServer(*sized(self.definition(task, job)))

    def start(self, *tasks: int, job: str = "worker") -> None:
        """Start servers at new addresses, in place of any that these tasks had."""
        for task in tasks:
            self.assign(task, job)
        for task in tasks:
            self.api.checked.TF_ServerStart(self.new_server(task, job))

    def new_context(self, asynchronous: bool = False, placement: str = "SILENT") -> Context:
        policy = ffi.integer_const(f"TFE_DEVICE_PLACEMENT_{placement}")
        config = protos.ConfigProto(device_count=_ONE_CPU)
        return Context(self.api, asynchronous=asynchronous, config=config, placement_policy=policy)

    def connect(self, context: Context, task: int = 0, job: str = "worker") -> Context:
        """Make the context that task."""
        self.api.checked.TFE_ContextSetServerDef(context, 0, *sized(self.definition(task, job)))
        return context

    def update(self, context: Context, task: int = 0, job: str = "worker") -> None:
        self.api.checked.TFE_ContextUpdateServerDef(context, 0, *sized(self.definition(task, job)))

    def with_workers(self, count: int, asynchronous: bool = False, placement: str = "SILENT") -> Context:
        """A context that is task 0, with servers for the tasks after it."""
        self.assign(0)
        self.start(*range(1, count + 1))
        return self.connect(self.new_context(asynchronous, placement))
