"""Each arrival asks for a score of scripts and styles. Flask answers for each file once, and that reply is repeated."""

from collections.abc import Iterable
from pathlib import Path
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug import Response

from webapp.participant.routing import blueprint

CONDITIONS = ("HTTP_IF_NONE_MATCH", "HTTP_IF_MODIFIED_SINCE", "HTTP_IF_MATCH", "HTTP_RANGE")


class StaticCache:
    """WSGI middleware. A request with conditions goes on to the ordinary view."""

    def __init__(self, ordinary: WSGIApplication) -> None:
        folder = Path(str(blueprint.static_folder))
        self.ordinary = ordinary
        self.paths = {f"{blueprint.static_url_path}/{file.relative_to(folder)}" for file in folder.rglob("*.*")}
        self.replies: dict[str, tuple[list[tuple[str, str]], bytes]] = {}

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        path = environ["PATH_INFO"]
        if path not in self.paths or environ["REQUEST_METHOD"] != "GET" or any(map(environ.get, CONDITIONS)):
            return self.ordinary(environ, start_response)
        if path not in self.replies:
            response = Response.from_app(self.ordinary, environ, buffered=True)
            if response.status_code != 200:
                return response(environ, start_response)
            self.replies[path] = response.headers.to_wsgi_list(), response.get_data()
        headers, body = self.replies[path]
        start_response("200 OK", headers.copy())
        return [body]
