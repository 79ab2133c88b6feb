"""Writes generated.json with Confluent's serializers and fastavro. The readings are made up.

It needs confluent-kafka[avro,protobuf], grpcio-tools, cramjam and, before Python 3.14, backports.zstd.
The JSON that each message should give is stated here, and comes from no decoder.
"""

import base64
import io
import json
import math
import tempfile
import uuid
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from importlib import metadata, resources
from pathlib import Path
from typing import Any

import fastavro
from confluent_kafka.schema_registry import Schema, SchemaReference, header_schema_id_serializer
from confluent_kafka.schema_registry._sync.mock_schema_registry_client import MockSchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.confluent import meta_pb2
from confluent_kafka.schema_registry.confluent.type import decimal_pb2
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory
from google.type import date_pb2, timeofday_pb2
from grpc_tools import protoc

HERE = Path(__file__).parent
NOON = datetime(2024, 3, 1, 12, tzinfo=UTC)
Json = dict[str, Any]

registry = MockSchemaRegistryClient({"url": "mock://"})
messages: list[Json] = []
proto_sources: dict[str, str] = {}  # by the descriptor in base64, which is what the serializer registers


def encode(data: bytes) -> str:
    return base64.b64encode(data).decode()


def send(topic: str, value: tuple[Any, Any, str], key: tuple[Any, Any, str] | None = None) -> None:
    """Adds a message. Its value and key are each a serializer, what it is given, and the right JSON."""
    headers: list[Any] = []
    message: Json = {"topic": topic}
    for name, field, part in (("key", MessageField.KEY, key), ("value", MessageField.VALUE, value)):
        if part:
            serializer, datum, message[name + "JSON"] = part
            message[name] = encode(serializer(datum, SerializationContext(topic, field, headers)))
    messages.append(message | {"headers": {name: encode(data) for name, data in headers}})


def settings(topic: str) -> Json:
    return {"schema.id.serializer": header_schema_id_serializer} if topic.endswith("-guid") else {}


def record(name: str, **fields: Any) -> Json:
    return {"type": "record", "name": name, "fields": [{"name": n, "type": t} for n, t in fields.items()]}


def logical(base: str, name: str, /, **more: Any) -> Json:
    return {"type": base, "logicalType": name} | more


def avro(topic: str, schema: Any, *references: SchemaReference) -> Any:
    return AvroSerializer(registry, Schema(json.dumps(schema), "AVRO", list(references)), conf=settings(topic))


def refer(schema: Json, *references: SchemaReference) -> SchemaReference:
    registry.register_schema(schema["name"], Schema(json.dumps(schema), "AVRO", list(references)))
    return SchemaReference(schema["name"], schema["name"], 1)


def protobuf(topic: str, file: str, name: str, fields: Json, want: str) -> tuple[Any, Any, str]:
    with tempfile.TemporaryDirectory() as folder:
        given, compiled = Path(folder, "given"), Path(folder, "compiled")
        built_in = descriptor_pb2.FileDescriptorSet()
        for module in (descriptor_pb2, meta_pb2, decimal_pb2, date_pb2, timeofday_pb2):
            built_in.file.add().ParseFromString(module.DESCRIPTOR.serialized_pb)
        given.write_bytes(built_in.SerializeToString())
        paths = [f"-I{HERE / 'schemas'}", f"-I{resources.files('grpc_tools') / '_proto'}"]
        if protoc.main(["protoc", *paths, f"--descriptor_set_in={given}", "--include_imports", f"-o{compiled}", file]):
            raise SystemExit(f"cannot compile {file}")
        pool = descriptor_pool.DescriptorPool()
        for proto in descriptor_pb2.FileDescriptorSet.FromString(compiled.read_bytes()).file:
            pool.Add(proto)
            if (source := HERE / "schemas" / proto.name).exists():
                proto_sources[encode(pool.FindFileByName(proto.name).serialized_pb)] = source.read_text()
    kind = message_factory.GetMessageClass(pool.FindMessageTypeByName(name))
    return ProtobufSerializer(kind, registry, settings(topic)), json_format.ParseDict(fields, kind()), want


READING = {"station": "string", "time": logical("long", "timestamp-millis"), "temperature": "float"}
# The last two readings have the field that the second version of each schema adds.
READINGS: list[Json] = [
    {"station": "north", "time": "2024-03-01T12:00:00Z", "temperature": 3.1},
    {"station": "south", "time": "2024-03-01T12:00:00.25Z", "temperature": 0},
    {"station": "north", "time": "2024-03-01T12:10:00Z", "temperature": -4.7, "humidity": 81},
    {"station": "south", "time": "2024-03-01T12:10:00Z", "temperature": 12.5, "humidity": 0},
]
PLACED: Json = READINGS[0] | {"place": {"lat": 52.52, "lon": 13.405}}


def compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))


def timed(reading: Json) -> Json:
    return reading | {"time": datetime.fromisoformat(reading["time"])}


def send_readings() -> None:
    for form in ("id", "guid"):
        for reading in READINGS:
            later, key = "humidity" in reading, {"station": reading["station"]}
            topic = f"avro-{form}"
            schema = record("weather.Reading", **READING, **({"humidity": ["null", "int"]} if later else {}))
            send(
                topic,
                (avro(topic, schema), timed(reading), compact(reading)),
                (avro(topic, {"type": "string"}), reading["station"], compact(reading["station"])),
            )
            topic = f"protobuf-{form}"
            file = "reading_v2.proto" if later else "reading.proto"
            send(
                topic,
                protobuf(topic, file, "weather.Reading", reading, compact(reading)),
                protobuf(topic, "site.proto", "site.Key", key, compact(key)),
            )
        topic = f"protobuf-nested-{form}"
        send(topic, protobuf(topic, "site.proto", "site.Site.Sample", PLACED, compact(PLACED)))


def send_avro_references() -> None:
    topic = "avro-references"
    unit = refer({"type": "enum", "name": "common.Unit", "symbols": ["CELSIUS", "KELVIN"]})
    place = refer(record("common.Place", lat="double", lon="double", unit="common.Unit"), unit)
    schema = record("weather.Placed", **READING, place="common.Place", unit="common.Unit")
    reading = PLACED | {"place": PLACED["place"] | {"unit": "KELVIN"}, "unit": "CELSIUS"}
    send(topic, (avro(topic, schema, place, unit), timed(reading), compact(reading)))


def send_avro_types() -> None:
    topic = "avro-types"
    guid = "0a1b2c3d-0000-4000-8000-123456789abc"
    fields: dict[str, tuple[Any, Any, str]] = {
        "station": ("string", 'Köln "Süd"', r'"Köln \"Süd\""'),
        "time": (
            logical("long", "timestamp-micros"),
            NOON + timedelta(microseconds=1),
            '"2024-03-01T12:00:00.000001Z"',
        ),
        "local": (logical("long", "local-timestamp-millis"), NOON.replace(tzinfo=None), '"2024-03-01T12:00:00"'),
        "day": (logical("int", "date"), date(1969, 12, 31), '"1969-12-31"'),
        "clock": (logical("int", "time-millis"), time(23, 59, 1, 500000), '"23:59:01.5"'),
        "lowest_long": ("long", -(2**63), "-9223372036854775808"),
        "not_a_number": ("double", math.nan, "null"),
        "infinite": ("float", math.inf, "null"),
        "energy": (
            logical("bytes", "decimal", precision=30, scale=3),
            Decimal("-12345678901234567890.120"),
            "-12345678901234567890.120",
        ),
        "price": (logical("fixed", "decimal", name="Price", size=4, precision=9, scale=4), Decimal("0.0050"), "0.0050"),
        "id": (logical("string", "uuid"), uuid.UUID(guid), f'"{guid}"'),
        "raw": ("bytes", b"\xfb\xff", '"+/8="'),
        "absent": (["null", "double"], None, "null"),
        "chosen": (["null", "string", record("Inner", on="boolean")], {"on": True}, '{"on":true}'),
        "samples": ({"type": "array", "items": "float"}, [0.1, 1e-7], "[0.1,1e-7]"),
        "labels": ({"type": "map", "values": "int"}, {"b": 1, "a": 2}, '{"b":1,"a":2}'),
    }
    schema = record("Everything", **{name: field[0] for name, field in fields.items()})
    want = "{" + ",".join(f'"{name}":{field[2]}' for name, field in fields.items()) + "}"
    value = (avro(topic, schema), {name: field[1] for name, field in fields.items()}, want)
    send(topic, value, (avro(topic, {"type": "bytes"}), b"raw", '"cmF3"'))


def send_protobuf_types() -> None:
    topic = "protobuf-types"
    fields: dict[str, tuple[Any, str]] = {
        "station": ("north", '"north"'),
        "time": ("2024-03-01T13:00:00.000000001+01:00", '"2024-03-01T12:00:00.000000001Z"'),
        "lowest_long": (-(2**63), "-9223372036854775808"),
        "highest_long": (2**64 - 1, "18446744073709551615"),
        "zigzag": (-3, "-3"),
        "not_a_number": ("NaN", "null"),
        "raw": ("+/8=", '"+/8="'),
        "quality": ("UNCHECKED", '"UNCHECKED"'),
        "samples": ([0.1, 1e-7], "[0.1,1e-7]"),
        "names": ({"2": "two", "10": "ten"}, '{"10":"ten","2":"two"}'),
        "flag": (False, "false"),
        "interval": ("-90.250s", "-90.25"),
        "wrapped": (0, "0"),
        "extra": ({"b": [1.5, None], "a": {"on": True}}, '{"a":{"on":true},"b":[1.5,null]}'),
        "energy": ({"value": encode((-12500).to_bytes(2, signed=True)), "precision": 5, "scale": 3}, "-12.500"),
        "day": ({"year": 2024, "month": 2, "day": 29}, '"2024-02-29"'),
        "clock": ({"hours": 6, "nanos": 5000}, '"06:00:00.000005"'),
    }
    want = "{" + ",".join(f'"{name}":{field[1]}' for name, field in fields.items()) + "}"
    send(topic, protobuf(topic, "site.proto", "site.Everything", {n: f[0] for n, f in fields.items()}, want))


def container(codec: str) -> Json:
    file, readings = io.BytesIO(), READINGS[2:] * 3
    schema = record("weather.Reading", **READING, humidity=["null", "int"])
    fastavro.writer(file, schema, map(timed, readings), codec=codec, sync_interval=30, sync_marker=b"generated marker")
    return {"codec": codec, "data": encode(file.getvalue()), "records": [compact(r) for r in readings]}


def registered() -> list[Json]:
    schemas = []
    for subject in registry.get_subjects():
        for version in registry.get_versions(subject):
            entry = registry.get_version(subject, version)
            text, references = entry.schema.schema_str or "", entry.schema.references or []
            schemas.append(
                {"id": entry.schema_id, "guid": entry.guid, "subject": subject, "version": version}
                | {"schemaType": entry.schema.schema_type, "schema": proto_sources.get(text, text)}
                | ({"serialized": text} if text in proto_sources else {})
                | {"references": [reference.to_dict() for reference in references]}
            )
    return sorted(schemas, key=lambda schema: schema["id"])


def main() -> None:
    send_readings()
    send_avro_references()
    send_avro_types()
    send_protobuf_types()
    generated = {
        "writers": {name: metadata.version(name) for name in ("confluent-kafka", "fastavro", "protobuf")},
        "schemas": registered(),
        "messages": messages,
        "containers": [container(codec) for codec in ("null", "deflate", "snappy", "zstandard")],
    }
    (HERE / "generated.json").write_text(json.dumps(generated, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
