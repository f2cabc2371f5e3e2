"""What changes a table's meaning is honoured or refused, and the refusal's advice works."""

import numpy as np
import pandas as pd
import pytest

from leeway.errors import LeewayError

RANDOM = np.random.default_rng(0)
SERIES = {"outputs": ["y"], "lags": 1}
X_TO_Y = {"inputs": ["x"], "outputs": ["y"]}


def text_of(separator=",", **columns):
    rows = [columns, *zip(*columns.values(), strict=True)]
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def counted(times, separator=","):
    """A table whose y counts its rows."""
    return text_of(separator, when=times, y=range(len(times)))


def pairs(kind):
    rows = kind.build()
    return list(zip(rows.inputs[:, -1].tolist(), rows.outputs[:, 0].tolist(), strict=True))


def unbroken(count, but=()):
    return [(k - 1, k) for k in range(1, count) if k not in but]


def dates(start, count, step, form="%Y-%m-%d"):
    return list(pd.date_range(start, periods=count, freq=step).strftime(form))


@pytest.mark.parametrize(
    ("honest", "code"),
    [
        (50 + 3 * np.sin(np.arange(24)), -99.99),
        (RANDOM.uniform(-20, 30, 24), -999),
        (RANDOM.uniform(600, 2000, 24), -200),
        (RANDOM.uniform(-5, 25, 24), -200),
        (RANDOM.uniform(0, 360, 24), 999),
        (RANDOM.uniform(0, 1, 24), 9.969209968386869e36),
        (np.arange(24) % 2, -99),
    ],
)
def test_a_code_for_a_missing_value_is_refused_until_it_is_explained(table, advice, honest, code):
    values = honest.round(2).astype(float)
    values[[5, 14]] = code
    text = text_of(y=values)
    as_code, as_real = advice(table(text, **SERIES), "column y, row 7: .* may be a code")
    kept = [k for k in range(1, 24) if k not in (5, 6, 14, 15)]
    assert pairs(table(text, **SERIES, **as_code)) == [(values[k - 1], values[k]) for k in kept]
    assert table(text, **SERIES, **as_code).build().left_out == 4
    assert table(text, **SERIES, **as_real).build().outputs[:, 0].tolist() == list(values[1:])


@pytest.mark.parametrize(
    "values",
    [
        [*range(-95, -60), -99],  # signal strengths
        [*range(-120, 40, 7), -99, -99],
        [3, 12, 40, 7, 150, 22, 310, 999, 5, 64],
        [*range(0, 2000, 90), 999, 999],
        [*range(30), -1, -1],
        [-1, 1] * 10,
        [0, 99] * 10,
        [1.5, 2, 3, 2.5, 4, 9.99, 9.99, 3],
        [*range(60, 98), 99, 99],
        [*RANDOM.normal(3, 1, 500), -2.5],
    ],
)
def test_honest_numbers_are_not_taken_for_codes(table, values):
    assert table(text_of(y=values), **SERIES).build().outputs[:, 0].tolist() == values[1:]


def test_one_code_does_not_hide_another_and_each_column_may_have_its_own(table, advice):
    text = text_of(x=[*range(20), -9999, 5], y=[*range(20), 3, -99])
    (both, _) = advice(table(text, **X_TO_Y, missing=[-9999]), "column y, row 23")
    assert table(text, **X_TO_Y, **both).build().left_out == 2
    assert pairs(table(text, **X_TO_Y, missing={"X": [0, -9999], "y": []})) == [
        *((k, k) for k in range(1, 20)),
        (5, -99),
    ]


def test_codes_may_be_words_or_have_decimal_commas(table):
    text = text_of(";", x=["a", "b"] * 5 + ["none"], y=["-99,90", "M", *range(8), "1,5"])
    rows = table(text, **X_TO_Y, missing=[-99.9, "M", "none"]).build()
    assert (rows.outputs[:, 0].tolist(), rows.left_out) == (list(range(8)), 3)


def test_a_code_may_be_zero_and_is_no_missing_time(table):
    text = text_of(t=range(9), y=[1, 2, 3, 4, 5, 6, 7, 0, 9])
    assert pairs(table(text, **SERIES, time="t", missing=[0.0])) == unbroken(8)[1:]


def test_codes_for_a_column_that_is_not_there_are_refused(table):
    with pytest.raises(LeewayError, match="no column yy; did you mean y"):
        table(text_of(x=range(9), y=range(9)), **X_TO_Y, missing={"yy": [0]}).build()


@pytest.mark.parametrize(
    "times",
    [
        *(
            dates("2020-01-01", 15, "MS", form)
            for form in ("%m.%Y", "1 %b %Y", "%b %Y", "%B %Y", "%m/%Y", "%Y-%m", "%Y%m", "%Y.%m")
        ),
        *(dates("2020-01-01", 15, "MS", form) for form in ("%d/%m/%Y", "%m/%d/%Y", "%YM%m")),
        dates("2020-01-31", 15, "ME", "%b-%y"),
        *(
            dates("2020-01-25", 15, "D", form)
            for form in ("%d/%m/%y", "%m/%d/%y", "%y/%m/%d", "%d.%m.%Y", "%Y%m%d", "%B %d, %Y")
        ),
        dates("2020-01-31 18:00", 15, "h", "%m/%d/%Y %I:%M %p"),
        dates("2020-01-31 18:00", 15, "h", "%Y%m%d%H%M"),
        [f"{2000 + k // 4}Q{k % 4 + 1}" for k in range(15)],
        [f"Q{k % 4 + 1} {2000 + k // 4}" for k in range(15)],
    ],
    ids=lambda times: times[0],
)
def test_dates_sort_as_dates_and_have_no_gaps(table, times):
    header, *rows = counted(times, ";" if "," in times[0] else ",").splitlines()
    for order in rows, rows[::-1]:
        assert pairs(table("\n".join([header, *order]), **SERIES, time="when")) == unbroken(15)


@pytest.mark.parametrize(
    "times",
    [dates("1960", 20, "YS", "%b %y"), dates("2020-01-06", 60, "W-MON", "%V.%G")],
    ids=["two-digit years over a turn of the century", "weeks"],
)
def test_dates_that_would_sort_wrongly_are_refused(table, times):
    with pytest.raises(LeewayError, match="is not a date; write dates as"):
        table(counted(times), **SERIES, time="when").build()


@pytest.mark.parametrize(
    "times",
    [
        [*range(2001, 2005), *range(2015, 2026)],
        [k / 10 for k in range(16) if k != 4],
        *(np.delete(dates("2021-03-02", 16, step), 4) for step in ("D", "MS", "W", "QS")),
        np.delete(dates("2021-03-04", 16, "B"), 4),
        np.delete(dates("2021-03-04", 16, "h", "%Y-%m-%d %H:%M"), 4),
        np.cumsum([*RANDOM.uniform(1, 9, 4), 900, *RANDOM.uniform(1, 9, 10)]),
    ],
)
def test_no_lag_crosses_a_gap_in_time(table, times):
    text = counted(times)
    assert pairs(table(text, **SERIES, time="when")) == unbroken(15, but=[4])
    assert pairs(table(text.replace("when", "time"), **SERIES)) == unbroken(15, but=[4])
    assert table(text, outputs=["y"], lags=3, time="when").build().left_out == 3
    assert pairs(table(text, **SERIES, time="when", longest_step=1000)) == unbroken(15)


@pytest.mark.parametrize(
    "times",
    [
        *(dates("2019-12-20", 300, step) for step in ("B", "MS", "ME", "BME", "QE", "W", "2D")),
        dates("2021-03-04", 8, "B"),
        dates("2021-03-04", 40, "B", "%Y%m%d"),
        dates("2021-03-04", 40, "SMS"),
        dates("2021-03-04", 40, pd.offsets.CustomBusinessDay(weekmask="Sun Mon Tue Wed Thu")),
        [t for t in pd.date_range("2021-03-04", periods=300, freq="6h") if t.weekday() < 5],
        [44200 + k for k in range(60) if k % 7 < 5],  # business days as a spreadsheet counts them
        [round(2000 + k / 12, 2) for k in range(50)],
        np.cumsum(RANDOM.exponential(size=500)),
        np.cumsum(RANDOM.integers(1, 6, size=200)),
        np.arange(200) + RANDOM.uniform(-0.1, 0.1, 200),
    ],
    ids=lambda times: f"{times[0]} to {times[-1]}",
)
def test_complete_times_lose_no_rows(table, times):
    assert pairs(table(counted(times), **SERIES, time="when")) == unbroken(len(times))


def test_each_group_has_its_own_pace(table):
    times = [*range(30), *range(0, 100, 10), 200]
    text = text_of(g=["a"] * 30 + ["b"] * 11, t=times, y=range(41))
    assert pairs(table(text, **SERIES, time="t", group="g")) == unbroken(41, but=[30, 40])


@pytest.mark.parametrize("empty", [",", ""])
def test_an_empty_row_in_a_series_may_be_a_missing_step(table, empty):
    text = text_of(x=range(12), y=range(12)).replace("4,4\n", f"{empty}\n")
    with pytest.raises(LeewayError, match=r"row 7: the empty row above .* NA .* or set `time`"):
        table(text, **SERIES).build()
    for kind in (
        table(text, **SERIES, time="x").build(),
        table(text.replace(f"\n{empty}\n", "\nNA,NA\n"), **SERIES).build(),
    ):
        assert kind.outputs[:, 0].tolist() == [1, 2, 3, *range(6, 12)]
    assert len(pairs(table(text, **X_TO_Y))) == 11


def test_other_empty_rows_change_nothing(table):
    text = text_of(g="aaaaaabbbbbb", y=range(12))
    for saved in text.replace("\n", "\n\n"), text + ",\n\n", text.replace("a,3", "# calm\na,3"):
        assert pairs(table(saved, **SERIES)) == unbroken(12)
    in_blocks = text.replace("b,6", "\nb,6")
    assert pairs(table(in_blocks, **SERIES, group="g")) == unbroken(12, but=[6])


@pytest.mark.parametrize(
    ("title", "times", "order"),
    [
        ("day of reading", dates("2020-01-01", 15, "D"), range(14, -1, -1)),
        ("Year", range(2000, 2015), range(14, -1, -1)),
        ("on", dates("2020-01-01", 15, "MS", "%b %Y"), np.random.default_rng(0).permutation(15)),
    ],
)
def test_a_series_that_is_not_oldest_first_is_refused(table, advice, title, times, order):
    text = text_of(**{title: [times[k] for k in order], "y": order})
    to_sort, to_keep = advice(table(text, **SERIES), f"column {title}: the rows are not oldest")
    assert pairs(table(text, **SERIES, **to_sort)) == unbroken(15)
    assert pairs(table(text, **SERIES, **to_keep))[0] == (order[0], order[1])


def test_a_missing_date_does_not_hide_that_the_newest_is_first(table, advice):
    times = dates("2020-01-01", 15, "D")[::-1]
    assert advice(table(counted([*times[:3], "", *times[4:]]), **SERIES), "not oldest first")


def test_years_and_months_in_two_columns_show_a_gap(table):
    months = np.delete(np.arange(31), 4)
    text = text_of(Year=2000 + months // 12, Month=months % 12 + 1, y=range(30))
    assert pairs(table(text, **SERIES)) == unbroken(30, but=[4])


def test_columns_that_only_resemble_times_raise_no_alarm(table):
    month, year = np.arange(30) % 12 + 1, 2000 + np.arange(30) // 12
    born = RANDOM.permutation(dates("1980", 30, "D"))
    text = text_of(year=year, month=month, time=RANDOM.random(30), born=born, y=range(30))
    assert pairs(table(text, **SERIES)) == unbroken(30)


@pytest.mark.parametrize(
    "items",
    [
        [f"# {k}" if k % 4 == 0 else f"no {k}" for k in range(1, 21)],
        [f"#{k}" if k % 4 == 1 else f"no {k}" for k in range(1, 21)],
        [f"#ff{k:04x}" for k in range(20)],
    ],
)
def test_names_that_start_with_a_hash_are_data(table, items):
    text = text_of(item=items, x=range(20), y=range(20)) + "# The end, at last\n"
    assert pairs(table(text, **X_TO_Y)) == [(k, k) for k in range(20)]


def test_a_row_that_could_be_a_comment_is_refused_until_told(table, advice):
    text = text_of(tag=["up", "# down", *"abcdefg"], x=range(9), y=range(9))
    as_comment, as_data = advice(table(text, **X_TO_Y), "row 3: this could be a comment or data")
    assert [x for x, _ in pairs(table(text, **X_TO_Y, **as_comment))] == [0, *range(2, 9)]
    assert len(pairs(table(text, **X_TO_Y, **as_data))) == 9
    among_numbers = text_of(x=range(9), y=range(9)).replace("4,4", "# 4,4")
    assert len(pairs(table(among_numbers, **X_TO_Y))) == 8


@pytest.mark.parametrize("separator", [";", "\t", "|", " "])
def test_decimal_commas_do_not_split_columns(table, separator):
    text = text_of(separator, x="ab" * 15, kind="uvw" * 10, y=[f"{k},5" for k in range(30)])
    assert pairs(table(text, **X_TO_Y)) == [(k % 2, k + 0.5) for k in range(30)]


def test_the_separator_may_be_set(table):
    text = text_of(":", x=range(9), y=range(9))
    assert len(pairs(table(text, **X_TO_Y, separator=":"))) == 9
    assert len(pairs(table(text.replace(":", " \t "), **X_TO_Y, separator="space"))) == 9


@pytest.mark.parametrize("row", ["{0}.5  4  {1}  1", "{0}.5,4,{1},setosa"])
def test_a_table_without_a_header_is_refused_until_its_columns_have_names(table, advice, row):
    text = "".join(row.format(k, 100 + k) + "\n" for k in range(9))
    expected = [(100 + k, k + 0.5) for k in range(9)]
    (by_place, *_) = advice(table(text, inputs=[4], outputs=[1]), "row 1: this looks like data")
    assert pairs(table(text, inputs=[3], outputs=[1], **by_place)) == expected
    advice(table(text, **X_TO_Y), "row 1: there is no column x; .* set `header` to a list of names")
    assert pairs(table(text, **X_TO_Y, header=["y", "a", "x", "b"])) == expected


def test_numbers_may_be_titles(table, advice):
    body = "".join(f"{k},{k + 50},7\n" for k in range(10, 19))
    assert pairs(table("2001,2002,2003\n" + body, inputs=[2001], outputs=[2002]))[0] == (10, 60)
    uneven, settings = "450,532,640\n" + body, {"inputs": [450], "outputs": [532]}
    _, as_header = advice(table(uneven, **settings), "looks like data")
    assert pairs(table(uneven, **settings, **as_header))[0] == (10, 60)


@pytest.mark.parametrize(
    "top",
    ["# a gauge\n#     exact   y\n#     time\n", "   exact  y\nyear  time\n", "# has: a b c y\n"],
)
def test_a_header_that_does_not_fit_is_replaced_by_names(table, advice, top):
    text = top + "".join(f"2001  {k + 1}  {2001 + k / 12:.3f}  {k}\n" for k in range(12))
    advice(table(text, **SERIES), "set `header`")
    assert pairs(table(text, **SERIES, header=["year", "month", "time", "y"])) == unbroken(12)
    for names in ["y"], [*"abcd", "y"], [*"abcdefg", "y"]:
        advice(table(text, **SERIES, header=names), "`header`")


def test_the_limits_are_kept(table):
    with pytest.raises(LeewayError, match="2097152"):
        table("y\n" + "1\n" * (2**21 + 1000), **SERIES).build()
    many = text_of(x=[f"c{k % 256}" for k in range(600)], y=[f"c{k % 256}" for k in range(600)])
    with pytest.raises(LeewayError, match="exceed the limits of 4096 inputs"):
        table(many, **X_TO_Y, lags=16).build()


@pytest.mark.parametrize("code", [-9, -7777, 8888])
def test_the_codes_of_surveys_are_refused_too(table, advice, code):
    text = text_of(x=range(12), y=[1, 2, 3, 4, 5, code] * 2)
    as_code, _ = advice(table(text, **X_TO_Y), "row 7: .* may be a code")
    assert [y for _, y in pairs(table(text, **X_TO_Y, **as_code))] == [1, 2, 3, 4, 5] * 2


def test_huge_numbers_are_no_codes_among_their_like(table):
    masses = [10.0**power for power in (17, 18, 19, 21, 22, 18, 17)]
    assert table(text_of(y=masses), **SERIES).build().outputs[:, 0].tolist() == masses[1:]


def test_na_may_be_a_category(table):
    text = text_of(x=["NA", "EU", "AS"] * 4 + ["<NA>"], y=range(13))
    assert table(text, **X_TO_Y).build().left_out == 5
    assert table(text, **X_TO_Y, missing={"x": []}).build().left_out == 0


@pytest.mark.parametrize(
    "times",
    [
        dates("2021-01-25", 15, "D", "%d.%m"),
        dates("2021-01-25", 15, "D", "%d%b%Y"),
        dates("2021-01-31 18:00", 15, "h", "%Y%m%d%H"),
        [f"{2020 + k // 12}.{k % 12 + 1}" for k in range(4, 19)],
    ],
    ids=lambda times: times[0],
)
def test_dates_without_their_usual_parts_keep_their_order(table, times):
    assert pairs(table(counted(times), **SERIES, time="when")) == unbroken(15)


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (dates("2021-01-01 18:00", 12, "h", "%H:%M"), "row 8: '00:00' seems to pass midnight"),
        (dates("2020-12-25", 12, "D", "%d.%m"), "row 9: '01.01' seems to pass"),
        (dates("2020-02-25", 12, "D", "%d.%m"), "row 6: '29.02' is not a date"),
    ],
)
def test_times_that_start_again_are_not_sorted(table, advice, times, message):
    advice(table(counted(times), **SERIES, time="when"), message)


@pytest.mark.parametrize("title", ["Time (s)", "time_ms"])
def test_a_title_with_a_unit_still_shows_the_times(table, advice, title):
    times = np.delete(np.arange(16), 4)
    assert pairs(table(text_of(**{title: times}, y=range(15)), **SERIES)) == unbroken(15, but=[4])
    advice(table(text_of(**{title: times[::-1]}, y=range(15)), **SERIES), "not oldest first")


def test_a_second_header_is_no_row_of_categories(table, advice):
    advice(table(text_of(x="ab" * 3, y="uv" * 3) * 2, **X_TO_Y), "row 8: this repeats the header")


def test_names_replace_no_rows_of_a_table_of_words(table):
    text = "a,u\nb,v\n" * 6 + "7,v\n"
    assert len(table(text, **X_TO_Y, header=["x", "y"]).build().outputs) == 13


def test_rows_between_two_stray_quotes_do_not_vanish(table, advice):
    text = text_of(note=["a", '"b', "c", 'd"', *"efghi"], x=range(9), y=range(9))
    advice(table(text, **X_TO_Y), "row 3: a quote is opened and not closed")
