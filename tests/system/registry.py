"""A schema registry on loopback: just enough for Confluent's serializers and for reading."""

import json
import re
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

POST = {
    "type": "record",
    "name": "Post",
    "fields": [{"name": "id", "type": ["null", "string"]}, {"name": "text", "type": "string"}],
}
JSON_POST = {"title": "Post", "type": "object", "properties": {"text": {"type": "string"}}}


class Registry:
    """`trouble` is a status and a body for every answer. `authorization` is the header it wants."""

    def __init__(self, certificate=None):
        self.schemas, self.subjects, self.requests = [], {}, []
        self.trouble = self.authorization = None
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.registry = self
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            certificate.configure_cert(context)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.url = f"http{'s' * bool(certificate)}://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def add(self, subject, **schema):
        """Returns the prefix of its records."""
        if schema not in self.schemas:
            self.schemas.append(schema)
        self.subjects[subject] = self.schemas.index(schema) + 1
        return b"\0" + self.subjects[subject].to_bytes(4)

    def avro(self, schema=POST):
        return self._writer(AvroSerializer, json.dumps(schema) if type(schema) is dict else schema)

    def json(self):
        return self._writer(JSONSerializer, json.dumps(JSON_POST))

    def _writer(self, kind, schema):
        client = SchemaRegistryClient({"url": self.url})
        options = {"subject.name.strategy.type": "TOPIC"}
        serializer = kind(schema_registry_client=client, schema_str=schema, conf=options)
        context = SerializationContext(f"topic-{len(self.subjects)}", MessageField.VALUE)
        return lambda **fields: serializer(fields, context)

    def answer(self, path, body, authorization):
        self.requests.append(path)
        if self.trouble:
            return self.trouble
        if self.authorization not in (None, authorization):
            return 401, {"error_code": 401, "message": f"refused {authorization}"}
        if found := re.fullmatch(r"/schemas/ids/(\d+)", path):
            if 0 < int(found[1]) <= len(self.schemas):
                return 200, self.schemas[int(found[1]) - 1]
            if int(found[1]) < 2**31:
                return 404, {"error_code": 40403, "message": "Schema not found"}
        if found := re.fullmatch(r"/subjects/([^/]+)/versions(/1)?", path):
            subject = unquote(found[1])
            if body:
                self.add(subject, **json.loads(body))
            if number := self.subjects.get(subject):
                named = {"id": number, "subject": subject, "version": 1}
                return 200, self.schemas[number - 1] | named
            return 404, {"error_code": 40401, "message": "Subject not found"}
        return 404, {"error_code": 404, "message": "HTTP 404 Not Found"}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path, authorization = self.path.partition("?")[0], self.headers.get("Authorization")
        status, answer = self.server.registry.answer(path, body, authorization)
        content = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Length", len(content))
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET

    def log_message(self, *_):
        pass
