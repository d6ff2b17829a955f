"""A W&B server on loopback that keeps what it is sent, and can refuse or dawdle."""

import gzip
import json
import re
import threading
import time
from collections import Counter
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

OWNER = {"id": "1", "name": "ada"}


@dataclass
class StoredRun:
    facts: dict = field(default_factory=dict)  # project, entity, group and so on
    lines: dict = field(default_factory=dict)  # the history, by line number
    summary: dict = field(default_factory=dict)
    exit_code: int | None = None

    @property
    def config(self):
        return {key: item["value"] for key, item in json.loads(self.facts["config"]).items()}

    @property
    def history(self):
        return [json.loads(self.lines[number]) for number in sorted(self.lines)]


class WandbServer(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, latency=0.0):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.latency = f"http://127.0.0.1:{self.server_port}", latency
        self.start_status = self.stream_status = 200
        self.runs, self.asked, self.credentials = {}, Counter(), set()
        self.on_request = lambda kind: None
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A client that is killed hangs up in the middle of a request."""

    def named(self, name):
        (run,) = [run for run in self.runs.values() if run.facts.get("displayName") == name]
        return run

    def stream(self, run_id, sent):
        self.on_request("stream")
        if self.stream_status != 200:
            return self.stream_status, {}
        run, files = self.runs[run_id], sent.get("files", {})
        if chunk := files.get("wandb-history.jsonl"):
            run.lines |= dict(enumerate(chunk["content"], chunk["offset"]))
        if chunk := files.get("wandb-summary.json"):
            run.summary = json.loads(chunk["content"][-1])
        run.exit_code = sent.get("exitcode", run.exit_code)
        return 200, {"limits": {}}

    def query(self, operation, given):
        self.asked[operation] += 1
        self.on_request(operation)
        if operation == "UpsertBucket" and self.start_status != 200:
            return self.start_status, {"errors": [{"message": "refused"}]}
        answer = getattr(self, f"_{operation}", None)
        return 200, {"data": answer(given) if answer else {}}

    def _Viewer(self, given):
        return {"viewer": {"id": "1", "entity": "ada", "username": "ada", "teams": {"edges": []}}}

    def _UpsertBucket(self, given):
        run_id = given.get("name") or given["id"]
        run = self.runs.setdefault(run_id, StoredRun())
        run.facts |= {key: value for key, value in given.items() if value}
        owner = OWNER | {"name": run.facts.get("entity", "ada")}
        project = {"id": "1", "name": run.facts["project"], "entity": owner}
        names = {"id": run_id, "name": run_id, "displayName": run.facts.get("displayName")}
        return {"upsertBucket": {"bucket": names | {"project": project}}}

    def _RunResumeStatus(self, given):
        known = None
        if run := self.runs.get(given["name"]):
            known = {
                "id": given["name"],
                "name": given["name"],
                "config": run.facts.get("config", "{}"),
                "wandbConfig": json.dumps({"t": {}}),
                "summaryMetrics": json.dumps(run.summary),
                "historyLineCount": len(run.lines),
                "historyTail": json.dumps([json.dumps(row) for row in run.history[-1:]]),
                "eventsTail": "[]",
                "eventsLineCount": 0,
                "logLineCount": 0,
            }
        return {"model": {"id": "1", "name": given["project"], "entity": OWNER, "bucket": known}}

    def _CreateRunFiles(self, given):
        places = [{"name": name, "uploadUrl": f"{self.url}/upload"} for name in given["files"]]
        return {"createRunFiles": {"runID": "1", "uploadHeaders": [], "files": places}}

    def _CreateArtifact(self, given):
        stored = {"id": "1", "state": "COMMITTED", "artifactSequence": {"latestArtifact": None}}
        return {"createArtifact": {"artifact": stored}}

    def _ArtifactType(self, given):
        return {"project": None}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def respond(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        if self.headers["Content-Encoding"] == "gzip":
            body = gzip.decompress(body)
        status, reply = 200, {}
        if self.path.endswith("/graphql"):
            self.server.credentials.add(self.headers["Authorization"])
            sent = json.loads(body)
            operation = re.search(r"(query|mutation) +(\w+)", sent["query"])[2]
            status, reply = self.server.query(operation, sent.get("variables") or {})
        elif self.path.endswith("/file_stream"):
            status, reply = self.server.stream(self.path.split("/")[-2], json.loads(body))
        elif self.path.endswith("/oidc/token"):
            reply = {"access_token": "exchanged", "expires_in": 3600}
        time.sleep(self.server.latency)
        content = b"" if self.command == "HEAD" else json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_HEAD = do_POST = do_PUT = respond

    def log_message(self, *_):
        pass
