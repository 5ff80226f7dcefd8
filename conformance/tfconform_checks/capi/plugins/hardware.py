"""A stream executor plug-in whose devices keep their memory on the host and finish all work at once."""

import itertools
from collections.abc import Callable
from typing import Any

from tfconform.binding import Api, Array, CData, Status, ffi
from tfconform.binding.tensor import aligned_bytes
from tfconform_checks.capi.plugins.shared_objects import do_nothing, implement, lasting_text

DEVICE_TYPE, DEVICE_COUNT, MEMORY_BYTES = "PLUGGED", 2, 1 << 30
_NOTHING_TO_DO = [
    "destroy_stream",
    "create_stream_dependency",
    "get_stream_status",
    "destroy_event",
    "record_event",
    "wait_for_event",
    "destroy_timer",
    "start_timer",
    "stop_timer",
    "block_host_for_event",
    "block_host_until_done",
    "synchronize_all_activity",
    "mem_zero",
    "memset",
    "memset32",
]


class Hardware:
    def __init__(self, api: Api) -> None:
        self.api = api
        self.copies: list[tuple[str, int]] = []  # direction and bytes
        self.streams: dict[CData, int] = {}  # the ordinal of the device of each
        self._device_memory: dict[CData, tuple[int, Array]] = {}
        self._host_memory: dict[CData, Array] = {}
        self._handles = itertools.count(1)

    def owner_of(self, address: CData) -> int | None:
        """The ordinal of the device that allocated this memory."""
        return self._device_memory[address][0] if address in self._device_memory else None

    def start(self, parameters: CData, _: CData) -> None:
        """SE_InitPlugin."""
        parameters.platform.name = lasting_text("PLUGGED_PLATFORM")
        parameters.platform.type = lasting_text(DEVICE_TYPE)
        implement(self.api, parameters, destroy_platform=do_nothing, destroy_platform_fns=do_nothing)
        implement(
            self.api,
            parameters.platform_fns,
            get_device_count=self._count_devices,
            create_device=self._create_device,
            create_stream_executor=self._create_executor,
            create_timer_fns=lambda _, timer, __: implement(self.api, timer, nanoseconds=lambda _: 0),
            create_device_fns=do_nothing,
            **{
                f"destroy_{part}": do_nothing
                for part in ("device", "device_fns", "stream_executor", "timer_fns")
            },
        )

    def _count_devices(self, _: CData, count: CData, __: CData) -> None:
        count[0] = DEVICE_COUNT

    def _create_device(self, _: CData, parameters: CData, __: CData) -> None:
        parameters.device.ordinal = parameters.ordinal
        parameters.device.hardware_name = lasting_text("plugged hardware")

    def _create_executor(self, _: CData, parameters: CData, __: CData) -> None:
        copiers = {direction: self._copier(direction) for direction in ("htod", "dtoh", "dtod")}
        implement(
            self.api,
            parameters.stream_executor,
            allocate=self._allocate,
            deallocate=self._deallocate,
            host_memory_allocate=self._allocate_on_host,
            host_memory_deallocate=self._deallocate_on_host,
            get_allocator_stats=lambda *_: False,
            device_memory_usage=self._report_memory,
            create_stream=self._create_stream,
            create_event=self._create_handle,
            create_timer=self._create_handle,
            get_event_status=lambda *_: ffi.integer_const("SE_EVENT_COMPLETE"),
            host_callback=self._call_back,
            **{f"{prefix}memcpy_{name}": copy for name, copy in copiers.items() for prefix in ("", "sync_")},
            **dict.fromkeys(_NOTHING_TO_DO, do_nothing),
        )

    def _allocate(self, device: CData, size: int, _: int, memory: CData) -> None:
        block = aligned_bytes(size + 1)
        memory.opaque, memory.size = ffi.cast("void *", block.ctypes.data), size
        self._device_memory[memory.opaque] = (device.ordinal, block)

    def _allocate_on_host(self, _: CData, size: int) -> CData:
        block = aligned_bytes(size + 1)
        address = ffi.cast("void *", block.ctypes.data)
        self._host_memory[address] = block
        return address

    def _deallocate(self, _: CData, memory: CData) -> None:
        del self._device_memory[memory.opaque]

    def _deallocate_on_host(self, _: CData, address: CData) -> None:
        del self._host_memory[address]

    def _report_memory(self, _: CData, free: CData, total: CData) -> bool:
        free[0] = total[0] = MEMORY_BYTES
        return True

    def _create_handle(self, _: CData, handle: CData, __: CData) -> None:
        handle[0] = ffi.cast(ffi.typeof(handle[0]), next(self._handles))

    def _create_stream(self, device: CData, stream: CData, status: CData) -> None:
        self._create_handle(device, stream, status)
        self.streams[stream[0]] = device.ordinal

    def _call_back(self, _: CData, __: CData, function: CData, argument: CData) -> bool:
        with Status(self.api) as status:
            function(argument, status.ptr)
        return True

    def _copier(self, direction: str) -> Callable[..., None]:
        def copy(*arguments: Any) -> None:
            *_, target, source, size, _ = arguments
            self.copies.append((direction, size))
            ffi.memmove(getattr(target, "opaque", target), getattr(source, "opaque", source), size)

        return copy
