import numpy as np
import pandas as pd
import pytest
from data.measuring.reaches import learning, reach, session

from motoradapt.base.errors import InputError
from motoradapt.data.measuring.figure import draw_movements
from motoradapt.data.measuring.pipeline import measure
from motoradapt.data.reading.pipeline import read

SCHEDULE = np.repeat([0.0, 1.0, 0.0], [8, 24, 8])
CHANNELS = range(1, 40, 3)
NOISE = np.random.default_rng(0).normal(0, 0.01, 40)
FIELD = ("--field", "15Ns/m", "--length-unit", "cm")


def force_study(side=1, **columns):
    states = learning(SCHEDULE, clamped=CHANNELS) + NOISE
    return states, session(
        *(
            reach(
                force=side * (states[k] if k in CHANNELS else r), field=side * 15 * r, channel=k in CHANNELS, **columns
            )
            for k, r in enumerate(SCHEDULE)
        )
    )


@pytest.mark.parametrize("cursor", [False, True])
def test_a_rotation_study_reads_back_as_its_learner(command, tmp_path, cursor):
    states = 30 * (learning(SCHEDULE) + NOISE)
    samples = session(*(reach(90, cursor * 30 * r - z, rotation=30 * r) for r, z in zip(SCHEDULE, states, strict=True)))
    samples.to_csv(tmp_path / "raw.csv", index=False)
    status, said = command("measure", tmp_path / "raw.csv", "--out", tmp_path / "trials.csv", *["--cursor"] * cursor)
    assert status == 0
    assert f"The {'error' if cursor else 'response'} is the direction at peak speed, on 40 of 40 trials" in said
    table = read(tmp_path / "trials.csv").table
    side = table["perturbation"][10] / 30
    assert list(side * table["response"]) == pytest.approx(states, abs=1e-6)


def test_a_force_study_reads_back_as_its_learner(command, tmp_path):
    states, samples = force_study()
    samples.to_csv(tmp_path / "raw.csv", index=False)
    assert command("measure", tmp_path / "raw.csv", "--out", tmp_path / "trials.csv", *FIELD)[0] == 0
    table = read(tmp_path / "trials.csv").table
    assert list(table["perturbation"]) == list(SCHEDULE)
    assert list(table.index[table["feedback"] == "clamp"]) == list(table["response"].dropna().index) == list(CHANNELS)
    assert list(table["response"].dropna()) == pytest.approx(states[CHANNELS])


def test_channel_trials_alone_join_their_schedule():
    states, samples = force_study()
    channels = (
        samples[samples["channel"]].drop(columns=["field", "channel"]).assign(trial=lambda s: s["trial"] // 3 + 1)
    )
    table = measure(channels, field="15Ns/m", length_unit="cm", trial_numbers=[k + 1 for k in CHANNELS]).table
    assert table.set_index("trial")["response"].to_dict() == pytest.approx({k + 1: states[k] for k in CHANNELS})


def test_ids_stay_text_in_the_table_and_the_figure(command, tmp_path):
    ids = ["007", "NA", "=1+1", "$x$", "<script>"]
    pd.concat(reach(participant=name, phase=name) for name in ids).to_csv(tmp_path / "raw.csv", index=False)
    out, picture = tmp_path / "trials.csv", tmp_path / "paths.svg"
    assert command("measure", tmp_path / "raw.csv", "--out", out, "--plot", picture)[0] == 0
    assert list(pd.read_csv(out, dtype=str, keep_default_na=False)["participant"]) == [*ids[:2], "'=1+1", *ids[3:]]
    assert ">$x$<" in picture.read_text("utf-8")
    assert "<script>" not in picture.read_text("utf-8")


def test_an_input_is_never_overwritten(command, tmp_path):
    reach().to_csv(raw := tmp_path / "raw.csv", index=False)
    before = raw.read_bytes()
    status, said = command("measure", raw, "--out", raw)
    assert (status, raw.read_bytes()) == (2, before)
    assert "is an input" in said


def test_nor_by_save_from_another_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    reach(participant="a").to_csv("raw.csv", index=False)
    (tmp_path / "ages.csv").write_text("participant,age\na,20\n")
    measured = measure("raw.csv", join="ages.csv")
    monkeypatch.chdir("..")
    for name in ("raw.csv", "ages.csv"):
        with pytest.raises(InputError, match="is an input"):
            measured.save(f"~/{name}", overwrite=True)
    measured.save("~/trials.csv")
    assert pd.read_csv(tmp_path / "trials.csv")["age"].tolist() == [20]


def test_counterbalanced_forces_do_not_cancel_in_the_figure():
    (states, first), (_, second) = force_study(), force_study(-1, participant="b")
    figure = draw_movements(measure(pd.concat([first, second]), field="15Ns/m", length_unit="cm"))
    mean, ideal = (line.get_ydata().max() for line in figure.axes[4].lines)
    assert ideal == pytest.approx(0.15 * 31.25, rel=0.01)
    assert mean / ideal == pytest.approx(states[[k for k in CHANNELS if SCHEDULE[k]]].mean(), rel=0.01)


def test_phases_whose_names_begin_alike_each_get_a_panel():
    phases = ["adaptation with the first tool", "adaptation with the second tool"]
    figure = draw_movements(measure(session(*(reach(phase=phase) for phase in phases))))
    assert [axes.get_title("left")[-8:] for axes in figure.axes[:2]] == ["rst tool", "ond tool"]
