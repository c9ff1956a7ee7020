import csv
import json
import re

import pandas as pd
import pytest

import analysis
from tests.support.participant import PROLIFIC, Visitor, open_study
from webapp.errors import UserError
from webapp.runs.admission import start_preview
from webapp.runs.table import trial_table
from webapp.studies import lifecycle
from webapp.studies.export import export_study, table_path
from webapp.studies.settings_file import read_settings

AWKWARD = ['a, "b"\nc\r\nd\re', "=SUM(A1:A9)", "'=1", "-2+3", "@x", "'twas", "Δ 顔 🙂", "<b>", "NA"]


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def all_text(folder):
    return "".join(file.read_text("utf-8") for file in folder.rglob("*.*"))


@pytest.mark.parametrize("task", ["change", "memory"])
def test_the_export_is_a_psych_ds_dataset_that_its_codebook_describes(client, tmp_path, task):
    study = open_study(task, name="my_study-2", recruitment=PROLIFIC, ask_demographics=True)
    start_preview(study)
    client.post(f"/s/{study.key}?PROLIFIC_PID=no", data={"decision": "declined"})
    run = Visitor(client, study, PROLIFIC_PID="someone").complete().run
    out = tmp_path / "out"
    export_study(study, out)

    description = json.loads((out / "dataset_description.json").read_text())
    assert (description["@context"], description["@type"]) == ("https://schema.org/", "Dataset")
    assert description["name"] == study.name
    assert description["description"]
    measured = {variable["name"] for variable in description["variableMeasured"]}
    for file in (out / "data").iterdir():
        assert re.fullmatch(r"[a-z]+-[a-zA-Z0-9]+(_[a-z]+-[a-zA-Z0-9]+)*_data\.csv", file.name)
    for table in ("trials", "participants"):
        header = table_path(study, out, table).read_text().partition("\n")[0].replace('"', "").split(",")
        assert header == [
            row["name"] for row in rows_of(out / "codebook.csv") if row["table"] == table and row["description"]
        ]
        assert len(set(header)) == len(header)
        assert set(header) <= measured

    written = pd.read_csv(table_path(study, out, "trials"), dtype={"generator": str, "flags": str}).fillna(
        {"flags": ""}
    )
    numbers = trial_table(study).select_dtypes("number").astype(float)
    pd.testing.assert_frame_equal(written[numbers.columns].astype(float), numbers)
    [person] = rows_of(table_path(study, out, "participants"))
    assert (person["participant"], person["seed"], person["trials"]) == (
        run.public_id,
        str(run.seed),
        str(len(written)),
    )
    assert read_settings((out / "materials/study.toml").read_bytes()).task_settings == study.settings.task_settings


def test_ids_stay_out_unless_asked_for_and_secrets_always(client, tmp_path):
    study = open_study(recruitment=PROLIFIC)
    run = Visitor(client, study, PROLIFIC_PID="the-person", SESSION_ID="the-submission").complete().run
    out = tmp_path / "out"
    export_study(study, out, recruitment_ids=True)
    [person] = rows_of(table_path(study, out, "participants"))
    assert (person["recruitment_id"], person["submission_id"]) == ("the-person", "the-submission")
    assert not any(secret in all_text(out) for secret in (run.token, study.key, PROLIFIC["completed_code"]))
    export_study(study, out)
    assert not re.search("the-person|the-submission", all_text(out))


def test_any_text_survives_and_none_runs_as_a_formula(client, tmp_path):
    study = open_study(ask_demographics=True)
    for number, text in enumerate(AWKWARD):
        visitor = Visitor(client, study, id=f"={number}").complete()
        client.post(f"{visitor.url}/demographics", data={"comments": text})
    export_study(study, tmp_path, recruitment_ids=True)
    people = rows_of(table_path(study, tmp_path, "participants"))
    assert [person["comments"].removeprefix("'") for person in people] == AWKWARD
    assert not any(cell.startswith(tuple("=+-@")) for person in people for cell in person.values())


def test_other_data_is_never_overwritten(app, tmp_path):
    export_study(open_study(name="first"), tmp_path / "out")
    before = all_text(tmp_path / "out")
    with pytest.raises(UserError, match="Choose another folder"):
        export_study(open_study(name="second"), tmp_path / "out")
    assert all_text(tmp_path / "out") == before


def test_an_export_analyses_like_its_study(app, tmp_path):
    study = lifecycle.simulated_copy(open_study(), 40)
    export_study(study, tmp_path / "out")
    settings = analysis.Settings(resamples=200)
    exported = analysis.analyze(analysis.read_trials(tmp_path / "out"), settings)
    assert exported.simulated
    assert exported.fit.midpoint == pytest.approx(analysis.analyze(trial_table(study), settings).fit.midpoint, rel=1e-9)
