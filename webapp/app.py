"""The application factory. Commands and workers use `with create_app().app_context():`."""

import sqlalchemy as sa
from flask import Flask, redirect, url_for
from flask.typing import ResponseReturnValue

from webapp import participant
from webapp.config import load_config
from webapp.database import db, init_database
from webapp.http import init_http
from webapp.participant.static_cache import StaticCache
from webapp.runs.shortcut import SaveShortcut
from webapp.studio import init_studio


def create_app() -> Flask:
    """An app on the data folder and database that the environment names, migrated and ready."""
    config = load_config()
    app = Flask("webapp")
    app.secret_key = config.secret_key
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True}
    init_database(app, config.database_url)
    init_http(app, config)
    init_studio(app)
    app.register_blueprint(participant.blueprint)
    app.add_url_rule("/", view_func=index)
    app.add_url_rule("/healthz", view_func=healthz)
    app.wsgi_app = StaticCache(app.wsgi_app)  # type: ignore[method-assign]
    app.wsgi_app = SaveShortcut(app)  # type: ignore[method-assign]
    return app


def index() -> ResponseReturnValue:
    return redirect(url_for("studio.studies"))


def healthz() -> ResponseReturnValue:
    db.session.execute(sa.select(1))
    return {"status": "ok"}
