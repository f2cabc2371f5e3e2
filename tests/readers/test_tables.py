import numpy as np
import pytest
import xarray as xr

import leeway
from leeway.training.runs.prepare import prepare

ROWS = [
    f"2020-01-{day:02},{('north', 'south')[day % 2]},{day * 1.5 - 9},{day * day * 10.25}"
    for day in range(1, 21)
]
CLEAN = "\n".join(["date,site,x,y", *ROWS]) + "\n"


@pytest.fixture
def read(table):
    def read(text, **settings):
        return prepare(table(text, **{"inputs": ["site", "x"], "outputs": ["y"]} | settings))

    return read


def original(data, name):
    role = name.removeprefix("test_")[:-1]
    return (data[name] * data[f"{role}_spread"] + data[f"{role}_centre"]).values.round(3)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", "\t"),
        CLEAN.replace("\n", "\n   \n"),
        CLEAN.replace(",", "   "),
        "# " + CLEAN.replace(",", " ") + "# 2020-01-21 south 1 2\n",
        "\n".join(["date,site,x,y", *(f'"{k + 1}",{row}' for k, row in enumerate(ROWS))]),
        "\n".join(["date,site,x,y,", *(f"{row},7" for row in ROWS)]),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";").replace(".", ",").replace("4100,0", "4.100,0"),
        CLEAN.replace("4100.0", '"4,100.0"').replace(",-", ",\u2212"),
        CLEAN.upper().replace("SOUTH", " South ", 1),
        "\ufeffMy data, 2020\n\n" + CLEAN.replace("\n", ",\r\n\r\n") + ",,,\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(read, text):
    xr.testing.assert_identical(read(text), read(CLEAN))


def test_columns_are_standardised_on_the_training_rows_alone(read):
    data = read(CLEAN.replace(",-7.5,", ",NA,"))
    assert data["input"].values.tolist() == ["site=north", "site=south", "x"]
    assert (data.sizes["row"], data.sizes["test_row"], data["rows_left_out"]) == (15, 4, 1)
    np.testing.assert_allclose(
        [data["inputs"][:, 2].mean(), data["outputs"].std()], [0, 1], atol=1e-6
    )
    assert set(data["inputs"][:, 0].values) == {0, 1}


def test_a_series_is_held_out_in_time_order(read):
    backwards = "\n".join(["date,site,x,y", *ROWS[::-1]])
    data = read(backwards, inputs=[], outputs=["x"], lags=2, time="date")
    assert original(data, "test_outputs").ravel().tolist() == [16.5, 18, 19.5, 21]
    assert original(data, "inputs")[0].tolist() == [-7.5, -6]
    xr.testing.assert_identical(data, read(CLEAN, inputs=[], outputs=["x"], lags=2))


def test_a_single_column_may_have_decimal_commas(read):
    data = read(
        "level\n" + "\n".join(f"{k},5" for k in range(12)), inputs=[], outputs=["level"], lags=1
    )
    assert original(data, "outputs")[:2, 0].tolist() == [1.5, 2.5]


def test_lags_do_not_reach_across_a_gap(read):
    data = read('y\n1\n2\n""\n' + "\n".join(map(str, range(4, 12))), inputs=[], lags=1)
    assert (original(data, "outputs") - original(data, "inputs") == 1).all()
    assert data["rows_left_out"] == 2


def test_letter_case_and_signs_can_be_categories(read):
    data = read(CLEAN.replace("north", "South"), letter_case="keep")
    assert data["input"].values.tolist() == ["site=South", "site=south", "x"]
    assert read(CLEAN.replace("north", "+").replace("south", "-"))["rows_left_out"] == 0


def test_groups_stay_whole_and_lags_stay_within_them(read):
    data = read(CLEAN, inputs=[], outputs=["x"], lags=1, group="site")
    for prefix in "", "test_":
        assert (original(data, f"{prefix}outputs") - original(data, f"{prefix}inputs") == 3).all()
    assert data.sizes["row"] == data.sizes["test_row"] == 9


def test_a_split_column_decides_what_is_held_out(read):
    data = read(
        CLEAN.replace("north", "Test").replace("south", "train"), inputs=["x"], split="site"
    )
    assert original(data, "test_inputs")[:2, 0].tolist() == [-6, -3]


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        (CLEAN, {"outputs": ["yy"]}, "mine.csv, row 1: there is no column yy; did you mean y?"),
        (CLEAN.replace("41.0", "inf"), {}, "mine.csv, column y, row 3: inf is infinite"),
        (CLEAN.replace("41.0", "about 41"), {}, "column y, row 3: 'about 41' is not a number"),
        (CLEAN.replace("41.0", "41,0"), {}, "row 3: there are 5 values for 4 columns"),
        (CLEAN + "Total,,1,2", {}, "row 22: this looks like a row of totals"),
        ("site,x,y\n" + "a,1,\n" * 9, {}, "column y: it is empty in rows 2 to 10"),
        (
            "site,x,y\n" + "a,1,2\n" * 9,
            {},
            "column y: it is constant in the training part of rows 2 to 10",
        ),
        (
            "site;x;y\n" + "a;1;2,500\n" * 9,
            {},
            "row 2: 2,500 could have a decimal mark or a thousands mark",
        ),
        (CLEAN, {"inputs": ["date"]}, "column date: it is text with 20 different values"),
        (
            "t,x,y\n01/02/2020,1,1\n02/01/2020,2,2",
            {"inputs": ["x"], "time": "t"},
            "the day or the month could come first",
        ),
        (CLEAN.encode("utf-16"), {}, "is not UTF-8 text"),
        (CLEAN.replace("2020-01-05", '"2020-01-05'), {}, "row 6: a quote is opened and not closed"),
        (CLEAN.replace("north", "South"), {}, "could be one name or two"),
        ("site,x,y\n" + "a,1,10%\nb,2,20%\n" * 5, {}, "row 2: '10%' is not a number"),
        (
            "t,y\n1,1\n2,2\n1,3",
            {"inputs": [], "time": "t", "lags": 1},
            "row 4: this time comes twice",
        ),
        ("", {}, "mine.csv is empty"),
    ],
)
def test_a_bad_table_is_refused_with_its_place(read, text, settings, message):
    with pytest.raises(leeway.LeewayError) as refusal:
        read(text, **settings)
    assert message in str(refusal.value)
