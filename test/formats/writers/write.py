"""Prints messages that Confluent's and Glue's Python serializers wrote. Usage: write.py REGISTRY_URL GLUE_URL"""

import base64
import datetime
import json
import pathlib
import sys
import tempfile
import uuid
from decimal import Decimal

import boto3
import google.type.date_pb2
import grpc_tools.protoc
from aws_schema_registry import DataAndSchema, KafkaSerializer, SchemaRegistryClient as GlueClient
from aws_schema_registry.avro import AvroSchema
from aws_schema_registry.codec import encode as glue_frame
from aws_schema_registry.jsonschema import JsonSchema
from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

HERE = pathlib.Path(__file__).parent
registry = SchemaRegistryClient({"url": sys.argv[1]})
PAID_AT = datetime.datetime(2026, 3, 1, 9, 0, 0, 1, datetime.timezone.utc)
REGISTERED = {"auto.register.schemas": False, "use.latest.version": True, "subject.name.strategy.type": "TOPIC"}


def record(name, *fields):
    return {"type": "record", "name": name, "namespace": "shop", "fields": list(fields)}


def field(name, kind, **more):
    return {"name": name, "type": kind, **more}


def logical(kind, name, **more):
    return {"type": kind, "logicalType": name, **more}


def register(subject, text, kind, *references):
    schema = Schema(text, kind, [SchemaReference(name, own, 1) for name, own in references])
    registry.register_schema(subject, schema)
    return schema


def context(topic, part=MessageField.VALUE):
    return SerializationContext(topic, part)


ADDRESS = record("Address", field("city", "string"), field("since", logical("int", "date")))
FIRST_FIELDS = [
    field("id", "long"),
    field("amount", logical("bytes", "decimal", precision=30, scale=4)),
    field("note", ["string", "null"], default="none given"),
    field("paid_at", logical("long", "timestamp-micros")),
]
FIRST = {"id": 2**63 - 1, "amount": Decimal("-12345678901234567890.0001"), "note": None, "paid_at": PAID_AT}


def avro():
    second_fields = FIRST_FIELDS + [
        field("address", ["null", "shop.Address"], default=None),
        field("reference", ["null", "long", "string"], default=None),
        field("state", {"type": "enum", "name": "State", "symbols": ["OPEN", "PAID"]}, default="OPEN"),
        field("parts", {"type": "array", "items": logical("bytes", "decimal", precision=9, scale=2)}, default=[]),
        field("labels", {"type": "map", "values": "long"}, default={}),
        field("token", ["null", logical("string", "uuid")], default=None),
        field("local", ["null", logical("long", "local-timestamp-millis")], default=None),
        field("opens", ["null", logical("long", "time-micros")], default=None),
        field("rate", "float", default=0),
        field("receipt", ["null", {"type": "fixed", "name": "Two", "size": 2}], default=None),
    ]
    second = {
        **FIRST,
        "id": 2,
        "note": "Åse 订单 🚀",
        "address": {"city": "Oslo", "since": datetime.date(1969, 12, 31)},
        "reference": 9007199254740993,
        "state": "PAID",
        "parts": [Decimal("19.99"), Decimal("-0.01")],
        "labels": {"__proto__": -(2**63)},
        "token": uuid.UUID(int=1),
        "local": 1772355600123,
        "opens": datetime.time(8, 30, 0, 5),
        "rate": 1.1,
        "receipt": b"\xff\x00",
    }
    register("address", json.dumps(ADDRESS), "AVRO")
    versions = [
        ("avro-first", record("Payment", *FIRST_FIELDS), [], [FIRST]),
        ("avro-second", record("Payment", *second_fields), [("shop.Address", "address")], [second, {**second, "id": 3, "reference": "r-1", "rate": float("nan")}]),
    ]
    records = []
    for topic, definition, references, rows in versions:
        schema = register(f"{topic}-value", json.dumps(definition), "AVRO", *references)
        serialize = AvroSerializer(registry, schema, conf=REGISTERED)
        records += [(None, serialize(row, context(topic))) for row in rows]
    key = register("avro-key", json.dumps(record("Key", field("id", "long"))), "AVRO")
    tombstone = (AvroSerializer(registry, key, conf=REGISTERED)({"id": 3}, context("avro", MessageField.KEY)), None)
    return records + [tombstone]


def protobuf():
    folder = tempfile.mkdtemp()
    includes = [HERE, pathlib.Path(grpc_tools.protoc.__file__).parent / "_proto", pathlib.Path(google.type.date_pb2.__file__).parents[2]]
    grpc_tools.protoc.main(["protoc", *(f"-I{path}" for path in includes), f"--python_out={folder}", "address.proto", "payment.proto"])
    sys.path.append(folder)
    from payment_pb2 import Ledger

    register("address.proto", (HERE / "address.proto").read_text(), "PROTOBUF")
    register("protobuf-value", (HERE / "payment.proto").read_text(), "PROTOBUF", ("address.proto", "address.proto"))
    full = Ledger.Payment(
        id=2**63 - 1,
        big=2**64 - 1,
        count=-7,
        note="",
        limit={"value": 0},
        paid_at=PAID_AT,
        due={"year": 2026, "month": 3, "day": 1},
        term=datetime.timedelta(seconds=-1.5),
        state="PAID",
        address={"city": "Oslo"},
        parts=[-(2**63), 1],
        labels={9007199254740993: "big"},
        receipt=b"\xff\x00",
        rate=1.1,
        extra={"a": [1.5, None, "b"]},
        card=0,
    )
    # The serializer needs its registry to hold descriptors, and Apicurio holds text, so only the id is put in after.
    serialize = ProtobufSerializer(Ledger.Payment, SchemaRegistryClient.new_client({"url": "mock://"}))
    prefix = b"\0" + registry.get_latest_version("protobuf-value").schema_id.to_bytes(4, "big")
    return [(None, prefix + serialize(message, context("protobuf"))[5:]) for message in (full, Ledger.Payment(id=2))]


JSON_PAYMENT = {
    "title": "Payment",
    "type": "object",
    "properties": {
        "id": {"type": "integer"},
        "amount": {"type": "number"},
        "note": {"oneOf": [{"type": "null"}, {"type": "string"}], "default": "none given"},
        "paid_at": {"$ref": "#/definitions/moment"},
    },
    "definitions": {"moment": {"type": "string", "format": "date-time"}},
}
JSON_ROW = {"id": 2**63 - 1, "amount": 19.99, "note": None, "paid_at": "2026-03-01T10:00:00.000001+01:00"}


def json_schema():
    schema = register("json-value", json.dumps(JSON_PAYMENT), "JSON")
    return [(None, JSONSerializer(schema, registry, conf=REGISTERED)(JSON_ROW, context("json")))]


def glue():
    client = boto3.client("glue", endpoint_url=sys.argv[2])
    client.create_registry(RegistryName="shop")
    serializer = KafkaSerializer(GlueClient(client, registry_name="shop"))
    schema = AvroSchema(record("Payment", *FIRST_FIELDS))
    plain = serializer.serialize("avro", DataAndSchema(FIRST, schema))
    packed = glue_frame(schema.write({**FIRST, "id": 2}), uuid.UUID(bytes=plain[2:18]), compression=True)
    as_json = serializer.serialize("json", DataAndSchema({**JSON_ROW, "id": 3}, JsonSchema(json.dumps(JSON_PAYMENT))))
    ids = {str(uuid.UUID(bytes=message[2:18])) for message in (plain, as_json)}
    versions = [client.get_schema_version(SchemaVersionId=own) for own in ids]
    answers = {own["SchemaVersionId"]: {name: own[name] for name in ("DataFormat", "SchemaDefinition")} for own in versions}
    return [(None, message) for message in (plain, packed, as_json)], answers


def printable(records):
    text = lambda data: None if data is None else base64.b64encode(data).decode()
    return [{"key": text(key), "value": text(value)} for key, value in records]


glue_records, glue_answers = glue()
written = {name: {"records": printable(write())} for name, write in [("avro", avro), ("protobuf", protobuf), ("json", json_schema)]}
print(json.dumps({**written, "glue": {"records": printable(glue_records), "answers": glue_answers}}))
