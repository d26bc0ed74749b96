"""The picture of a reading."""

import numpy as np
import pytest
from data.reading.studies import study

import motoradapt as ma
from motoradapt.data.reading.figure import draw_overview
from motoradapt.data.reading.overview import overview_of


def blocks(overview, row):
    return [overview.kinds[ord(letter.lower()) - ord("a")].label for letter in dict.fromkeys(overview.strips[row])]


def test_kinds_sizes_and_directions_are_told_apart():
    table = study(["a", "b", "c"], directions=[1, 1, -1])
    table.loc[60:119, "perturbation"] /= 2
    table.loc[110:119, "clamp_error"] = 5.0
    table.loc[170:179, "feedback"] = "none"
    table.loc[3, "response"] = np.nan
    overview = overview_of(table, "trial")
    assert blocks(overview, 1) == ["at 0", "at 15", "clamped at 5"]
    assert blocks(overview, 2) == ["at 0", "at −30", "no feedback"]
    assert [i for i, letter in enumerate(overview.strips[0]) if letter.isupper()] == [3]
    positive, negative = overview.means
    np.testing.assert_allclose(negative.outputs["response"], table["response"][120:], rtol=1e-4)
    assert positive.drive[20] == 22.5
    pixels = draw_overview(overview).axes[0].images[0].get_array()[::5].reshape(-1, 4)
    assert len(np.unique(pixels, axis=0)) == len(overview.kinds) == 7


def test_every_second_person_of_many_is_not_sampled_away():
    table = study([str(i) for i in range(239)])
    table.loc[table["participant"].astype(int) % 2 == 1, "feedback"] = "normal"
    overview = overview_of(table, "trial")
    assert ["clamped at 0" in blocks(overview, row) for row in range(120)] == [False] * 60 + [True] * 60
    assert "clamps in only 120" in overview.title


@pytest.mark.parametrize(
    ("analysis", "options"), [(ma.fit, {"model": "single-state"}), (ma.savings, {"no_models": True})]
)
def test_a_report_and_a_loaded_result_show_the_reading(analysis, options, tmp_path):
    result = analysis(ma.simulate("single-state", "washout", {"sd_output": 2}, participants=3), **options)
    folder = result.save(tmp_path / "out")
    assert (folder / "figures" / "reading.svg").is_file()
    fresh, loaded = result.plot("reading"), ma.load(folder).plot("reading")
    np.testing.assert_array_equal(fresh.axes[0].images[0].get_array(), loaded.axes[0].images[0].get_array())
    assert loaded.get_suptitle() == "Simulated data"
