"""Monitoring metrics, whose functions are named by a family and a number of labels."""

from itertools import count

from tfconform.binding import Api, CData, Owned

LABEL_COUNTS = {
    "Counter": range(3),
    "IntGauge": range(3),
    "BoolGauge": range(3),
    "StringGauge": range(5),
    "Sampler": range(3),
}
_serial_numbers = count()


def exponential_buckets(api: Api) -> Owned:
    """Limits at 2, 6, 18 and 54."""
    return Owned(api, api.TFE_MonitoringNewExponentialBuckets(2, 3, 4), api.TFE_MonitoringDeleteBuckets)


class Metric(Owned):
    """Each has a name of its own, as the process has one registry."""

    def __init__(self, api: Api, family: str, labels: int, buckets: Owned | None = None) -> None:
        self._kind = f"{family}{labels}"
        name = f"/tfconform/metric{next(_serial_numbers)}"
        first = [name, buckets or exponential_buckets(api)] if family == "Sampler" else [name]
        label_names = [f"label{index}" for index in range(labels)]
        made = getattr(api.checked, f"TFE_MonitoringNew{self._kind}")(*first, "A description.", *label_names)
        super().__init__(api, made, getattr(api, f"TFE_MonitoringDelete{self._kind}"))

    def cell(self, *labels: str) -> CData:
        return getattr(self.api, f"TFE_MonitoringGetCell{self._kind}")(self, *labels)
