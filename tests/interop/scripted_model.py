"""A model on loopback that follows a script, in the streaming format that DSH 0.2 speaks."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class ScriptedModel(ThreadingHTTPServer):
    """`script` is a generator: it yields (tool, arguments), and is sent each result's blocks."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.script = None
        self._ended = None
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def next_call(self, request):
        """What the model calls next; None ends its turn."""
        # A request with no tools only asks for the session's title.
        if not request.get("tools") or self._ended:
            return None
        self.requests.append(request)
        try:
            return self.script.send(_latest_result(request))
        except BaseException as ending:
            self._ended = ending
            return None

    def check_script_ended(self):
        """Raise, in the test's own thread, whatever the script raised."""
        assert self._ended, "the turn ended before the script"
        if not isinstance(self._ended, StopIteration):
            raise self._ended


def _latest_result(request):
    contents = [m["content"] for m in request["messages"] if isinstance(m["content"], list)]
    results = [block for blocks in contents for block in blocks if block["type"] == "tool_result"]
    return results[-1]["content"] if results else None


def _events(call, number):
    if call:
        block = {"type": "tool_use", "id": f"call_{number}", "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    else:
        block = {"type": "text", "text": ""}
        delta = {"type": "text_delta", "text": "Done."}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"message_{number}", "role": "assistant", "content": [], "usage": usage}
    stop = {"stop_reason": "tool_use" if call else "end_turn"}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        # With no /v1/files, DSH sends images inline.
        if "/messages" not in self.path:
            self.send_error(404)
            return
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        events = _events(self.server.next_call(request), len(self.server.requests))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass
