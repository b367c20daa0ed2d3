"""A stand-in for Athena and Glue on loopback. It speaks their protocol, and runs the SQL on a real Trino."""

import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

from trino import dbapi, exceptions

from rowbell.config.references import parse_url
from tests.engines.databases import Trino

ROWS_A_PAGE, NAMES_A_PAGE = 25, 2
ENDINGS = {None: "GetQueryExecution", "/results": "GetQueryResults", "/stop": "StopQueryExecution"}
LOOKS_UP = re.compile(r"LIMIT 0$|current_timestamp")


class Refusal(Exception):
    def __init__(self, code, message, **more):
        self.body = {"__type": code, "Message": message, **more}


@dataclass
class Query:
    request: dict
    running: int  # for how many more looks
    status: dict = field(default_factory=lambda: {"State": "SUCCEEDED"})
    columns: list = field(default_factory=list)
    rows: list = field(default_factory=list)
    scanned: int = 0

    @property
    def sql(self):
        return self.request["QueryString"]


class Athena(Trino):
    """Its attributes script the next statements that read data."""

    def __init__(self, url, monkeypatch):
        super().__init__(url)
        self.trino, self.queries = parse_url(url), {}  # by id, which here is the token
        self.source = {"url": f"athena://eu-west-1/{self.schema}?workgroup=checks&output=s3://results/rowbell/"}
        self.looks = 0  # at which a statement is still running
        self.bytes_a_look = 1000
        self.throttles = 0  # starts to refuse
        self.faults = []  # statuses to end with, in place of running the SQL
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.athena = self
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()
        for service in ("ATHENA", "GLUE"):
            monkeypatch.setenv(f"AWS_ENDPOINT_URL_{service}", f"http://127.0.0.1:{self.server.server_port}")

    def close(self):
        self.server.shutdown()
        self.server.server_close()
        super().close()

    @property
    def billed(self):
        return [query for query in self.queries.values() if not LOOKS_UP.search(query.sql)]

    def StartQueryExecution(self, request):
        if request["WorkGroup"] != "checks":
            raise Refusal("InvalidRequestException", f"WorkGroup {request['WorkGroup']} is not found.")
        if len(request["QueryString"].encode()) > 262_144:
            raise Refusal("ValidationException", "Member must have length less than or equal to 262144")
        if self.throttles:
            self.throttles -= 1
            raise Refusal("TooManyRequestsException", "You have exceeded the limit for the number of queries.")
        token = request["ClientRequestToken"]
        if token not in self.queries:
            self.queries[token] = self._ran(request)
        if self.queries[token].request != request:
            raise Refusal("InvalidRequestException", "Idempotent parameters do not match")
        return {"QueryExecutionId": token}

    def _ran(self, request):
        bills = not LOOKS_UP.search(request["QueryString"])
        query = Query(request, self.looks if bills else 0, scanned=self.bytes_a_look if bills else 0)
        if bills and self.faults:
            query.status = self.faults.pop(0)
            return query
        at, schema = self.trino, request["QueryExecutionContext"]["Database"]
        with dbapi.connect(at.host, at.port, at.user, catalog=at.path, schema=schema, timezone="UTC") as connection:
            cursor = connection.cursor(legacy_primitive_types=True)
            try:
                query.rows = cursor.execute(query.sql).fetchall()
                query.columns = [_described(column) for column in cursor.description]
            except exceptions.TrinoQueryError as error:
                if error.error_name == "SYNTAX_ERROR":
                    raise Refusal("InvalidRequestException", error.message, AthenaErrorCode="MALFORMED_QUERY") from None
                query.status = failed(f"{error.error_name}: {error.message}")
        return query

    def GetQueryExecution(self, request):
        query = self.queries[request["QueryExecutionId"]]
        status = {"State": "RUNNING"} if query.running else query.status
        if query.running:
            query.running, query.scanned = query.running - 1, query.scanned + self.bytes_a_look
        return {"QueryExecution": {"Status": status, "Statistics": {"DataScannedInBytes": query.scanned}}}

    def StopQueryExecution(self, request):
        if (query := self.queries[request["QueryExecutionId"]]).running:
            query.running, query.status = 0, {"State": "CANCELLED", "StateChangeReason": "Query cancelled by user"}
        return {}

    def GetQueryResults(self, request):
        query = self.queries[request["QueryExecutionId"]]
        if query.running or query.status["State"] != "SUCCEEDED":
            raise Refusal("InvalidRequestException", "Query did not finish successfully.")
        rows, more = _page([[column["Name"] for column in query.columns], *query.rows], request, ROWS_A_PAGE)
        rows = [{"Data": [_datum(cell) for cell in row]} for row in rows]
        return {"ResultSet": {"Rows": rows, "ResultSetMetadata": {"ColumnInfo": query.columns}}, **more}

    def GetDatabases(self, request):
        names, more = _page(["default", "empty", "secret", self.schema], request, NAMES_A_PAGE)
        return {"DatabaseList": [{"Name": name} for name in names], **more}

    def GetTables(self, request):
        names, more = _page(self._tables(request), request, NAMES_A_PAGE)
        return {"TableList": [{"Name": name} for name in names], **more}

    def GetTable(self, request):
        if request["Name"] not in self._tables(request):
            raise Refusal("EntityNotFoundException", "Entity Not Found")
        described = self.execute(f"DESCRIBE {self.quote(request['Name'])}")
        columns = [{"Name": name, "Type": kind} for name, kind, *_ in described]
        return {"Table": {"Name": request["Name"], "StorageDescriptor": {"Columns": columns}}}

    def _tables(self, request):
        if request["DatabaseName"] == "secret":
            raise Refusal("AccessDeniedException", "User is not authorized to perform: glue:GetTables")
        return [name for (name,) in self.execute("SHOW TABLES")] if request["DatabaseName"] == self.schema else []


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        operation, request = self.asked()
        request |= json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        try:
            status, answer = 200, getattr(self.server.athena, operation)(request)
        except Refusal as refusal:
            status, answer = 400, refusal.body
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_GET = do_POST

    def asked(self):
        """The operation, which a header names or else the path does, and the arguments that are not in the body."""
        if target := self.headers["X-Amz-Target"]:
            return target.partition(".")[2], {}
        path, _, query = self.path.partition("?")
        found = re.fullmatch(r"/query-executions(?:/(\w+))?(/\w+)?", path)
        operation = ENDINGS[found[2]] if found[1] else "StartQueryExecution"
        return operation, {**dict(parse_qsl(query)), **({"QueryExecutionId": found[1]} if found[1] else {})}

    def log_message(self, *_):
        pass


def failed(reason, retryable=False):
    return {"State": "FAILED", "StateChangeReason": reason, "AthenaError": {"ErrorType": 100, "Retryable": retryable}}


def _page(items, request, size):
    start = int(request.get("NextToken", 0))
    return items[start : start + size], {"NextToken": str(start + size)} if start + size < len(items) else {}


def _described(column):
    kind = re.sub(r"\(.*\)", "", column.type_code).replace("real", "float")
    return {"Name": column.name, "Type": kind, "Precision": column.precision or 0, "Scale": column.scale or 0}


def _datum(cell):
    return {} if cell is None else {"VarCharValue": cell if isinstance(cell, str) else json.dumps(cell)}
