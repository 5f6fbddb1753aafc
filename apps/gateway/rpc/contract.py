"""The calls of wishub.proto, and the REST operation that answers each.

`wishub.binpb` is the compiled .proto. `python -m tests.grpc_api.compiling` rewrites it.
"""

from importlib.resources import files
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, timestamp_pb2
from google.protobuf.message import Message
from grpc_health.v1 import health_pb2  # type: ignore[import-untyped]
from grpc_reflection.v1alpha import reflection_pb2  # type: ignore[import-untyped]

OPERATIONS = {
    "wishub.v1.Gate": {
        "AnnounceTools": "tools.announce",
        "StartRun": "runs.start",
        "GetRun": "runs.get",
        "ListRuns": "runs.list",
        "FinishRun": "runs.finish",
        "ProposeAction": "actions.propose",
        "GetAction": "actions.get",
        "ReportResult": "actions.result",
        "WithdrawAction": "actions.withdraw",
        "ReportEvent": "runs.report",
        "WatchRun": "runs.events",
        "AskQuestion": "runs.ask",
        "ConfirmPlan": "runs.confirm_plan",
        "HandOver": "runs.hand_over",
        "WaitForMessages": "runs.messages",
        "AcknowledgeMessages": "runs.acknowledge",
    },
    "wishub.v1.Tasks": {
        "SubmitTask": "tasks.submit",
        "GetTask": "tasks.get",
        "CancelTask": "tasks.cancel",
        "ClaimTasks": "tasks.claim",
        "Heartbeat": "tasks.heartbeat",
        "CompleteTask": "tasks.complete",
        "FailTask": "tasks.fail",
        "ReleaseTask": "tasks.release",
    },
    "wishub.v1.Units": {
        "SearchUnits": "units.search",
        "ListUnits": "units.list",
        "GetUnit": "units.get",
        "LoadUnit": "runs.load_unit",
        "ReadUnitFile": "units.file",
        "CreateUnit": "units.create",
        "UpdateUnit": "units.update",
        "RateUnit": "units.rate",
        "ExecuteUnit": "executions.start",
        "GetExecution": "executions.get",
    },
}


def _load() -> descriptor_pool.DescriptorPool:
    """A pool of its own, so that reflection shows no other library's messages."""
    loaded = descriptor_pool.DescriptorPool()
    for module in timestamp_pb2, health_pb2, reflection_pb2:
        loaded.AddSerializedFile(module.DESCRIPTOR.serialized_pb)
    compiled = files("apps.gateway.rpc").joinpath("wishub.binpb").read_bytes()
    for file in descriptor_pb2.FileDescriptorSet.FromString(compiled).file:
        loaded.AddSerializedFile(file.SerializeToString())
    return loaded


POOL = _load()


def operation_of(method: Any) -> str:
    return OPERATIONS[method.containing_service.full_name][method.name]


def message_class(descriptor: Any) -> type[Message]:
    return message_factory.GetMessageClass(descriptor)
