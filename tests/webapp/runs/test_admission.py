from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier

import pytest

from tests.support.participant import Visitor, open_study, stored_runs, stored_trials
from webapp.database import db
from webapp.models.study import Study
from webapp.runs.admission import (
    Arrival,
    NotAdmittedError,
    admit,
    new_run,
    release_abandoned,
    start_preview,
    stimuli_of,
)
from webapp.runs.table import trial_table


def rush(app, arrivals):
    """Admit every (study, person) at the same moment. Gives each one's token, or why it was refused."""
    barrier = Barrier(len(arrivals))

    def arrive(arrival):
        study_id, person = arrival
        barrier.wait()
        with app.app_context():
            try:
                return admit(db.session.get(Study, study_id), Arrival(person)).token
            except NotAdmittedError as refusal:
                return refusal.reason

    with ThreadPoolExecutor(len(arrivals)) as pool:
        return list(pool.map(arrive, [(study.id, person) for study, person in arrivals]))


def fall_silent(run):
    run.last_seen_at -= timedelta(minutes=31)
    db.session.commit()


def test_the_cap_holds_when_many_arrive_at_once(app):
    study = open_study(places=5)
    assert rush(app, [(study, f"person{n}") for n in range(24)]).count("full") == 19
    assert sorted(run.slot for run in stored_runs(study)) == [0, 1, 2, 3, 4]
    for run in stored_runs(study):
        assert run.plan == new_run(study, stimuli_of(study).info, run.kind, run.slot, run.seed).plan


def test_one_person_arriving_many_times_at_once_gets_one_run(app):
    study = open_study(places=1)
    assert set(rush(app, [(study, "same")] * 8)) == {stored_runs(study)[0].token}


def test_nobody_enters_two_siblings_even_at_once(app):
    first = open_study(name="first")
    second = open_study("memory", siblings=["first"])
    outcomes = rush(app, [(study, f"person{n}") for n in range(6) for study in (first, second)])
    assert outcomes.count("sibling") == 6
    assert Counter(run.person for run in stored_runs(first) + stored_runs(second)) == {
        f"person{n}": 1 for n in range(6)
    }


@pytest.mark.parametrize(("status", "reason"), [("draft", "not_open"), ("paused", "paused"), ("closed", "closed")])
def test_only_an_open_study_admits_but_those_inside_can_finish(client, status, reason):
    study = open_study()
    inside = Visitor(client, study, id="early")
    study.status = status
    db.session.commit()
    with pytest.raises(NotAdmittedError, match=reason):
        admit(study, Arrival("late"))
    inside.complete()


def test_previews_count_for_nothing(client):
    study = open_study(places=1, recruitment={"completed_code": "SECRET"})
    preview = Visitor(client, url=f"/r/{start_preview(study).token}").complete()
    assert "SECRET" not in preview.page()
    assert admit(study, Arrival("real")).slot == 0
    assert trial_table(study).empty


def test_an_abandoned_place_and_its_share_of_the_balance_go_to_the_next_arrival(app):
    study = open_study(places=3)
    runs = [admit(study, Arrival(person)) for person in "abc"]
    fall_silent(runs[1])
    replacement = admit(study, Arrival("d"))
    assert replacement.slot == 1
    assert sorted(trial["step"] for trial in replacement.plan) == sorted(trial["step"] for trial in runs[1].plan)
    assert [run.status for run in stored_runs(study)] == ["active", "abandoned", "active", "active"]


def test_released_slots_are_refilled_from_the_lowest(app):
    study = open_study(places=4)
    runs = [admit(study, Arrival(person)) for person in "abcd"]
    for slot in (3, 0, 2):
        fall_silent(runs[slot])
    assert [admit(study, Arrival(person)).slot for person in "efg"] == [0, 2, 3]


def test_a_full_study_shows_its_consent_page_again_once_someone_falls_silent(client):
    study = open_study(places=1)
    run = admit(study, Arrival("a"))
    assert client.get(f"/s/{study.key}?id=b").status_code == 403
    fall_silent(run)
    assert client.get(f"/s/{study.key}?id=b").status_code == 200


def test_someone_who_was_away_resumes_while_a_place_is_free(client):
    study = open_study(places=1)
    away = Visitor(client, study, id="away")
    fall_silent(away.run)
    release_abandoned(study)
    assert stored_runs(study)[0].status == "abandoned"
    assert away.answer(away.trials[:1]).json["status"] == "active"


def test_a_lost_place_loses_no_answer_and_finished_work_is_honoured(client):
    study = open_study(places=1, recruitment={"completed_code": "SECRET"})
    away = Visitor(client, study, id="away")
    fall_silent(away.run)
    Visitor(client, study, id="next")
    assert away.answer(away.trials[:2]).json["status"] == "abandoned"
    assert len(stored_trials(away.run)) == 2
    assert "Your place was released" in away.page()
    away.answer()
    assert "SECRET" in away.page()


def test_an_unfit_device_frees_the_place_and_its_owner_can_come_back(client):
    study = open_study(places=1, recruitment={"incompatible_code": "BADDEVICE"})
    visitor = Visitor(client, study, id="a")
    client.post(f"{visitor.url}/incompatible")
    assert "BADDEVICE" in visitor.page()
    assert client.get(f"/s/{study.key}?id=b").status_code == 200
    assert Visitor(client, study, id="a").complete().url == visitor.url
