# A decimal: base64 of a big-endian integer in two's complement, with $scale digits after the point.
def decimal($scale):
  "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/" as $alphabet
  | if test("^[A-Za-z0-9+/]+=?=?$") and length % 4 == 0 | not then error("a decimal is not in base64") end
  | [split("")[] | select(. != "=") as $digit | $alphabet | index($digit)]
  | ([1, 1, 16, 4][length % 4]) as $padding
  | reduce .[] as $sextet ([0, 1]; [.[0] * 64 + $sextet, .[1] * 64])
  | (if .[0] * 2 >= .[1] then .[0] - .[1] else .[0] end) / $padding
  | (if . < 0 then "-" else "" end) as $sign
  | ("0" * ([$scale, 0] | max) + (abs | tostring))
  | if $scale > 0 then .[:-$scale] + "." + .[-$scale:] else . + "0" * -$scale end
  | $sign + sub("^0+(?<digit>[0-9])"; .digit) | tonumber;

# A value with its times and decimals spelled out, by the schema of Kafka Connect that describes it.
# Debezium's timestamps are from columns without a zone, so they get none, and --timezone applies.
def readable($schema):
  ($schema.name // "" | ltrimstr("org.apache.kafka.") | ltrimstr("io.")) as $name
  | if . == null then .
    elif $name == "connect.data.Timestamp" then instant(3) + "Z"
    elif $name == "debezium.time.Timestamp" then instant(3)
    elif $name == "debezium.time.MicroTimestamp" then instant(6)
    elif $name == "debezium.time.NanoTimestamp" then instant(9)
    elif $name == "connect.data.Date" or $name == "debezium.time.Date" then . * 86400 | strftime("%Y-%m-%d")
    elif $name == "connect.data.Decimal" and type == "string" then decimal($schema.parameters.scale | tonumber)
    elif $name == "debezium.data.VariableScaleDecimal" then .scale as $scale | .value | decimal($scale)
    elif $schema.type == "struct" then
      . + ([$schema.fields[] as $field | select(has($field.field)) | {($field.field): .[$field.field] | readable($field)}] | add)
    elif $schema.type == "array" then map(readable($schema.items))
    elif $schema.type == "map" and type == "object" then map_values(readable($schema.values))
    end;

def is_envelope: type == "object" and keys == ["payload", "schema"];
