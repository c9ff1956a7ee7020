"""Locust's users. This file runs in Locust's own environment, and LOAD_PLAN tells it what to send."""

import csv
import gc
import json
import os
import random
import re
import secrets
import time
from pathlib import Path

import websocket
from locust import FastHttpUser, events, task

PLAN = json.loads(os.environ["LOAD_PLAN"])
FORM = {"Content-Type": "application/x-www-form-urlencoded"}

requests = []
gc.disable()  # or Locust's own pauses would be timed as the server's


@events.init.add_listener
def record_requests(environment, **_):
    @events.request.add_listener
    def record(name, response_time, context, exception=None, **_):
        confirmed = "" if exception else context.get("answer", "")
        error = repr(exception) if exception else ""
        requests.append((time.time(), name, response_time, environment.runner.user_count, error, confirmed))


@events.quitting.add_listener
def write_requests(**_):
    with Path(PLAN["log"]).open("w", newline="") as file:
        csv.writer(file).writerows(requests)


class Deltaw(FastHttpUser):
    abstract = True
    concurrency = 1

    def enrol(self):
        link = f"{PLAN['link']}?id={secrets.token_hex(12)}"
        self.client.get(link, name="consent page")
        reply = self.client.post(link, data="decision=agree", name="consent", allow_redirects=False, headers=FORM)
        self.run_url = reply.headers["Location"]
        self.client.get(self.run_url, name="run page")
        self.state = self.client.post(f"{self.run_url}/begin", json=PLAN["device"], name="begin").json()
        self.trials = self.state["trials"]

    def save(self, trial):
        answer = PLAN["answer"] | {"index": trial["index"]} | ({} if trial["green"] else {"key": None, "rt": None})
        context = {"answer": f"{self.run_url.rpartition('/')[2]}:{trial['index']}"}
        self.client.post(f"{self.run_url}/answers", json={"answers": [answer]}, name="save", context=context)


class Participant(Deltaw):
    """Loads the page and every image, and answers at the game's pace until it is time to make room for another."""

    def on_start(self):
        time.sleep(random.random())  # Locust starts each second's users all at once

    @task
    def take_part(self):
        leave = time.monotonic() + PLAN["stay_seconds"]
        self.enrol()
        for path in PLAN["static"]:
            self.client.get(path, name="script or style")
        for pack in range(self.trials[-1]["images"][-1] // self.state["pack_size"] + 1):
            reply = self.client.get(f"{self.run_url}/images/{pack}", name="images, to the first byte", stream=True)
            for _ in reply.iter_content(1 << 16, decode_content=False):
                time.sleep(0)  # or other users' saves would be timed while this one reads
        due = time.monotonic()
        while self.trials and (due := due + PLAN["trial_seconds"]) < leave:
            time.sleep(max(due - time.monotonic(), 0))
            self.save(self.trials.pop(0))
        time.sleep(max(leave - time.monotonic(), 0))


class DeltawSaver(Deltaw):
    """Sends each answer as soon as the last is confirmed."""

    @task
    def answer_everything(self):
        self.enrol()
        for trial in self.trials:
            self.save(trial)


class OtreeSaver(FastHttpUser):
    """The same through a live page's web socket, oTree's quickest way to store a trial."""

    def on_start(self):
        page = self.client.get(PLAN["link"], name="run page").text
        path = re.search(r'/live\?[^"]+', page)[0].replace("&amp;", "&")
        self.socket = websocket.create_connection(self.host.replace("http", "ws") + path, timeout=60)

    @task
    def save(self):
        started = time.perf_counter()
        self.socket.send(json.dumps(PLAN["answer"]))
        assert json.loads(self.socket.recv())["otree_success"]
        elapsed = 1000 * (time.perf_counter() - started)
        events.request.fire(request_type="WS", name="save", response_time=elapsed, response_length=0, context={})
