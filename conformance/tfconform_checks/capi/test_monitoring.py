"""Counters, gauges and samplers."""

from collections.abc import Iterator
from typing import Any

import pytest

from tfconform.binding import Api, Buffer, CData, fetch_message
from tfconform_checks.capi import messages
from tfconform_checks.capi.expect import case
from tfconform_checks.capi.metrics import LABEL_COUNTS, Metric, exponential_buckets

UPSTREAM = "eager/c_api_experimental_test.Monitoring"


def label_counts(family: str, unlabelled: str = "", labelled: str = "") -> pytest.MarkDecorator:
    """Each number of labels that the family has, with the upstream behaviour that it stands for."""
    rows = [(count, labelled if count else unlabelled) for count in LABEL_COUNTS[family]]
    return pytest.mark.parametrize(
        "labels",
        [case(f"{count}_labels", count, covers=UPSTREAM + row if row else ()) for count, row in rows],
    )


def cells(metric: Metric, labels: int) -> Iterator[CData]:
    """One cell, then for each label one that differs in that label alone. Each must be new, and stay put."""
    for changed in range(-1, labels):
        values = ["other" if index == changed else "same" for index in range(labels)]
        assert metric.cell(*values) == metric.cell(*values)
        yield metric.cell(*values)


def histogram(api: Api, cell: CData) -> Any:
    return fetch_message(api, messages.HistogramProto, api.TFE_MonitoringSamplerCellValue, cell)


@label_counts("Counter", "Counter0", "CounterMultiple")
def test_counter(api: Api, labels: int) -> None:
    """Each cell of a counter starts at zero and adds up its own increments."""
    with Metric(api, "Counter", labels) as counter:
        for cell in cells(counter, labels):
            for step, total in [(0, 0), (1, 1), (2**40, 2**40 + 1)]:
                api.TFE_MonitoringCounterCellIncrementBy(cell, step)
                assert api.TFE_MonitoringCounterCellValue(cell) == total


@label_counts("IntGauge", "Gauge0")
def test_int_gauge(api: Api, labels: int) -> None:
    """Each cell of an integer gauge starts at zero and holds the last value set."""
    with Metric(api, "IntGauge", labels) as gauge:
        for cell in cells(gauge, labels):
            assert api.TFE_MonitoringIntGaugeCellValue(cell) == 0
            for value in (2**40, -5):
                api.TFE_MonitoringIntGaugeCellSet(cell, value)
                assert api.TFE_MonitoringIntGaugeCellValue(cell) == value


@label_counts("BoolGauge", labelled="MultipleGauge")
def test_bool_gauge(api: Api, labels: int) -> None:
    """Each cell of a Boolean gauge starts false and holds the last value set."""
    with Metric(api, "BoolGauge", labels) as gauge:
        for cell in cells(gauge, labels):
            assert not api.TFE_MonitoringBoolGaugeCellValue(cell)
            for value in (True, False, True):
                api.TFE_MonitoringBoolGaugeCellSet(cell, value)
                assert api.TFE_MonitoringBoolGaugeCellValue(cell) == value


@label_counts("StringGauge", labelled="MultipleGauge")
def test_string_gauge(api: Api, labels: int) -> None:
    """Each cell of a string gauge starts empty and holds the last text set."""

    def read(cell: CData) -> str:
        with Buffer(api) as buffer:
            api.TFE_MonitoringStringGaugeCellValue(cell, buffer)
            return buffer.read().decode()

    with Metric(api, "StringGauge", labels) as gauge:
        for cell in cells(gauge, labels):
            assert read(cell) == ""
            for value in ("first and longer", "é"):
                api.TFE_MonitoringStringGaugeCellSet(cell, value)
                assert read(cell) == value


@label_counts("Sampler", "Sampler0", "MultipleSampler")
def test_sampler(api: Api, labels: int) -> None:
    """Each cell of a sampler is a histogram of its own samples, over buckets that samplers can share."""
    with exponential_buckets(api) as buckets:
        samplers = [Metric(api, "Sampler", labels, buckets=buckets) for _ in range(2)]
    for sampler in samplers:
        for cell in cells(sampler, labels):
            for sample in (1, 5, 5.5, 100):
                api.TFE_MonitoringSamplerCellAdd(cell, sample)
            found = histogram(api, cell)
            assert (found.num, found.sum, found.min, found.max) == (4, 111.5, 1, 100)
            assert (found.bucket_limit[:-1], found.bucket) == ([2, 6, 18, 54], [1, 2, 0, 0, 1])
