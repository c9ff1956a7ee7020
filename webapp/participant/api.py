"""What the run page's script calls. 409 tells it that the run stands otherwise than it thought."""

from flask import Response, abort, request
from flask.typing import ResponseReturnValue

from webapp.http import json_error
from webapp.participant.routing import blueprint, get_run
from webapp.runs import ending
from webapp.runs.saving import parse, save_answers
from webapp.runs.script import RunEndedError, image_pack
from webapp.runs.visits import Device, begin_visit


@blueprint.errorhandler(RunEndedError)
def run_ended(error: RunEndedError) -> ResponseReturnValue:
    return json_error(409, str(error))


@blueprint.post("/r/<secret:token>/begin")
def begin(token: str) -> ResponseReturnValue:
    return begin_visit(get_run(token), parse(Device, request.get_data()))


@blueprint.get("/r/<secret:token>/images/<int:pack>")
def images(token: str, pack: int) -> ResponseReturnValue:
    body = image_pack(token, pack) or abort(404)
    return Response(body, mimetype="application/octet-stream", headers={"Cache-Control": "private, max-age=86400"})


@blueprint.post("/r/<secret:token>/answers")
def answers(token: str) -> ResponseReturnValue:
    return vars(save_answers(token, request.get_data()))


@blueprint.post("/r/<secret:token>/finish")
def finish(token: str) -> ResponseReturnValue:
    run = get_run(token)
    return {"status": run.status} if ending.finish(run) else json_error(409, "Some answers have not arrived yet.")
