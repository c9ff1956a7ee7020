from flask import request_started


def test_a_script_is_read_once_and_can_still_be_revalidated(app, client):
    handled = []
    with request_started.connected_to(lambda _: handled.append(True), app):
        first, second = (client.get("/participant/tasks/memory.js") for _ in range(2))
    assert len(handled) == 1
    assert b"export" in first.data == second.data
    assert first.headers == second.headers and "Content-Security-Policy" in second.headers
    assert (
        client.get("/participant/tasks/memory.js", headers={"If-None-Match": first.headers["ETag"]}).status_code == 304
    )
    assert client.get("/participant/missing.js").status_code == 404
