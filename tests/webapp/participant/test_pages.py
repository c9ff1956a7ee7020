import html
import re
import shutil
import subprocess
import sys

import pytest
import sqlalchemy as sa

from tests.support.participant import PROLIFIC, Visitor, open_study, stored_runs, stored_trials
from tests.support.sets import make_set
from webapp.database import db
from webapp.models.base import Base
from webapp.runs.admission import start_preview, stimuli_of

SONA = {"platform": "sona", "sona_credit_url": "https://lab.sona.test/credit?experiment_id=7&survey_code=XXXX"}


def way_back(page):
    link = re.search(r'class="button" href="(https[^"]+)"', page)
    return link and html.unescape(link[1])


def test_prolific_ids_are_stored_and_the_way_back_has_the_code(client):
    study = open_study(recruitment=PROLIFIC)
    visitor = Visitor(client, study, PROLIFIC_PID=" not-hex ", STUDY_ID="x", SESSION_ID="sub1").complete()
    assert (visitor.run.person, visitor.run.submission) == ("not-hex", "sub1")
    assert way_back(visitor.page()) == "https://app.prolific.com/submissions/complete?cc=DONE1234"


def test_sona_gets_its_survey_code_back(client):
    visitor = Visitor(client, open_study(recruitment=SONA), survey_code="0451")
    assert "sona.test" not in visitor.page()
    assert way_back(visitor.complete().page()) == "https://lab.sona.test/credit?experiment_id=7&survey_code=0451"


@pytest.mark.parametrize(
    ("recruitment", "query"),
    [
        (PROLIFIC, ""),
        (PROLIFIC, "PROLIFIC_PID={{%PROLIFIC_PID%}}"),
        (PROLIFIC, "PROLIFIC_PID=a%00b"),
        (PROLIFIC, "PROLIFIC_PID=" + "a" * 129),
        (SONA, "survey_code=%SURVEY_CODE%"),
        (SONA, "survey_code=XXXX"),
    ],
    ids=range(6),
)
def test_an_unfilled_link_is_explained_and_makes_no_run(client, recruitment, query):
    study = open_study(recruitment=recruitment)
    link = f"/s/{study.key}?{query}"
    for response in (client.get(link), client.post(link, data={"decision": "agree"})):
        assert response.status_code == 400
        assert "participant ID is missing" in response.text
    assert not stored_runs(study)


@pytest.mark.parametrize(("decision", "code"), [("declined", "NOCONSENT"), ("incompatible", "BADDEVICE")])
def test_leaving_at_consent_gives_its_own_code_and_keeps_no_id(client, decision, code):
    study = open_study(recruitment=PROLIFIC, places=1)
    page = client.post(f"/s/{study.key}?PROLIFIC_PID=a", data={"decision": decision}, follow_redirects=True).text
    assert way_back(page).endswith(f"cc={code}")
    assert [(run.status, run.person) for run in stored_runs(study)] == [(decision, None)]
    Visitor(client, study, PROLIFIC_PID="a").complete()


def test_the_same_id_gives_one_run_without_cookies(app):
    study = open_study(recruitment=PROLIFIC)
    link = f"/s/{study.key}?PROLIFIC_PID=a"
    assert app.test_client().get(link).status_code == 200
    assert not stored_runs(study)
    visitor = Visitor(app.test_client(use_cookies=False), study, PROLIFIC_PID="a")
    assert app.test_client(use_cookies=False).get(f"{link}&SESSION_ID=new").location == visitor.url
    assert [run.submission for run in stored_runs(study)] == ["new"]


def test_an_open_link_admits_each_browser_once(app):
    study = open_study()
    link, browser = f"/s/{study.key}", app.test_client()
    cookie = browser.get(link, base_url="https://localhost").headers["Set-Cookie"]
    assert all(part in cookie for part in ("Secure", "HttpOnly", "SameSite=Lax", "Path=/s/"))
    first = Visitor(browser, study).complete()
    assert browser.get(link).location == first.url
    assert first.run.public_id in first.page()

    without_cookies = app.test_client(use_cookies=False)
    form = {"decision": "agree", "browser": re.search(r'value="(browser-\w+)"', without_cookies.get(link).text)[1]}
    assert without_cookies.post(link, data=form).location == without_cookies.post(link, data=form).location
    assert len(stored_runs(study)) == 2


def test_finishing_one_study_has_no_effect_on_another(client):
    first = open_study(name="a", recruitment={"completed_code": "CODEOFA"})
    second = open_study(name="b", recruitment={"completed_code": "CODEOFB"})
    client.get(f"/s/{first.key}")
    Visitor(client, first).complete()
    assert "I agree" in client.get(f"/s/{second.key}").text
    visitor = Visitor(client, second)
    assert visitor.finish().status_code == 409
    assert "CODEOF" not in visitor.page()


def test_someone_who_took_a_sibling_is_screened_out(client):
    Visitor(client, open_study(name="first", recruitment=PROLIFIC), PROLIFIC_PID="a")
    second = open_study("memory", recruitment=PROLIFIC, siblings=["first"])
    assert way_back(client.get(f"/s/{second.key}?PROLIFIC_PID=a").text).endswith("cc=SCREENED")


def test_an_id_alone_does_not_reach_a_finished_run(client):
    study = open_study(recruitment=PROLIFIC)
    visitor = Visitor(client, study, PROLIFIC_PID="a", SESSION_ID="sub").complete()
    link = f"/s/{study.key}?PROLIFIC_PID=a"
    for page in (client.get(link).text, client.get(f"{link}&SESSION_ID=other").text):
        assert "DONE1234" in page
        assert visitor.run.token not in page
    assert client.get(f"{link}&SESSION_ID=sub").location == visitor.url


def test_every_route_of_a_run_needs_its_token(app, client):
    visitor = Visitor(client, open_study(), id="a")
    visitor.answer(visitor.trials[:1])
    rules = [rule for rule in app.url_map.iter_rules() if rule.rule.startswith("/r/")]
    assert len(rules) >= 8
    for rule in rules:
        for guess in (visitor.run.public_id, str(visitor.run.id), "a", "%00"):
            path = rule.rule.replace("<secret:token>", guess).replace("<int:pack>", "0")
            for method in rule.methods - {"OPTIONS"}:
                assert client.open(path, method=method, json={}).status_code in (404, 409), (method, path)
    assert len(stored_trials(visitor.run)) == 1


@pytest.mark.parametrize("task", ["change", "memory"])
def test_the_browser_gets_the_planned_images_but_no_step_role_or_file_name(client, task):
    visitor = Visitor(client, open_study(task, **{task: {"practice_rounds": 2}}), id="a")
    assert not re.search("step|role|target|vigilance|filler|seed|frame", str(visitor.state))
    folder = stimuli_of(visitor.run.study).folder
    planned = [(folder / file).read_bytes() for trial in visitor.run.plan for file in trial["images"]]
    assert [number for trial in visitor.trials for number in trial["images"]] == list(range(len(planned)))
    packs = -(-len(planned) // visitor.state["pack_size"])
    served = b"".join(client.get(f"{visitor.url}/images/{pack}").data for pack in range(packs))
    assert served == b"".join(len(image).to_bytes(4, "big") + image for image in planned)
    assert client.get(f"{visitor.url}/images/{packs}").status_code == 404


def test_a_set_that_replaces_another_of_its_name_is_served_afresh(client):
    study = open_study()
    folder, url = stimuli_of(study).folder, f"/r/{start_preview(study).token}/images/0"
    before = client.get(url).data
    shutil.rmtree(folder)
    make_set(folder, sequences=6, faces=60, steps=5, size=48)
    assert client.get(url).data != before


def test_no_ip_address_is_stored(client):
    client.environ_base |= {"REMOTE_ADDR": "203.0.113.9", "HTTP_X_FORWARDED_FOR": "203.0.113.10"}
    Visitor(client, open_study(), id="a").complete()
    everything = [db.session.execute(sa.select(table)).all() for table in Base.metadata.sorted_tables]
    assert "203.0.113" not in str([tuple(row) for rows in everything for row in rows])


def test_researchers_text_is_markdown_and_nothing_more(client):
    consent = "**Read** <script>x()</script> ![](https://elsewhere.test/a.png) [b](javascript:x())"
    response = client.get(f"/s/{open_study(title='<i>T</i>', consent=consent).key}")
    assert "<strong>Read</strong> &lt;script&gt;" in response.text
    assert not re.search('<i>|<img|href="javascript', response.text)
    assert "default-src 'self'" in response.headers["Content-Security-Policy"]
    assert response.headers["Referrer-Policy"] == "no-referrer"


def test_demographics_are_optional_and_any_text_is_kept(client):
    study = open_study(ask_demographics=True, recruitment={"completed_code": "SECRET"})
    skipping, telling = Visitor(client, study, id="a").complete(), Visitor(client, study, id="b").complete()
    assert "A little about you" in skipping.page()
    client.post(f"{skipping.url}/demographics", data={"skip": "", "age": "30"})
    assert skipping.run.demographics == {}
    assert "SECRET" in skipping.page()

    form = {"age": "999", "gender": "", "comments": '=1+1, "é"\r\n</textarea><b>'}
    refused = client.post(f"{telling.url}/demographics", data=form)
    assert refused.status_code == 400
    assert "&lt;/textarea&gt;&lt;b&gt;" in refused.text
    client.post(f"{telling.url}/demographics", data=form | {"age": "27"})
    assert telling.run.demographics == {"age": 27, "comments": form["comments"]}


def test_a_preview_starts_at_consent(client):
    url = f"/r/{start_preview(open_study()).token}"
    assert "I agree" in client.get(url).text
    assert "Preview: nothing here counts" in client.get(f"{url}?agreed=").text


def test_serving_a_participant_imports_neither_torch_nor_pandas(app):
    key = open_study().key
    program = (
        "import sys, wsgi; client = wsgi.app.test_client();"
        f"url = client.post('/s/{key}?id=a', data=dict(decision='agree')).location;"
        "assert client.get(url).status_code == client.get(url + '/images/0').status_code == 200;"
        "assert client.post(url + '/answers', json=dict(answers=[])).status_code == 200;"
        "assert not {'torch', 'pandas'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
