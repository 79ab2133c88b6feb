# Sparkplug B, with the MQTT topic as the key. The station is group/node, or group/node/device.
def station:
  (if $key | type == "string" then $key | split("/") else [] end) as $parts
  | if $parts[0] != "spBv1.0" or ($parts | length | IN(4, 5) | not) then
      error("the message's key is not its MQTT topic, spBv1.0/group/type/node[/device]")
    elif $parts[2] | IN("NBIRTH", "NDATA", "DBIRTH", "DDATA") | not then error("a message of type \($parts[2]) has no readings")
    else [$parts[1], $parts[3:][]] | join("/")
    end;

# Protobuf carries signed integers in unsigned fields. The datatypes 1 to 4 are Int8 to Int64.
def integer($datatype; $sign_bit):
  if $datatype | type == "number" and 1 <= . and . <= 4 then
    [256, 65536, 4294967296, 18446744073709551616][$datatype - 1] as $range
    | . % $range | if . * 2 >= $range then . - $range end
  elif $datatype == null and . >= $sign_bit then error("an integer may be negative, and its metric has no datatype")
  end;

def value:
  (.datatype // .dataType | if type == "string" then {Int8: 1, Int16: 2, Int32: 3, Int64: 4}[.] // . end) as $datatype
  | if .is_null or .isNull then null
    else
      first(
        (.value | scalars | values),
        (.int_value // .intValue // empty | tonumber | integer($datatype; 2147483648)),
        (.long_value // .longValue // empty | tonumber | integer($datatype; 9223372036854775808)),
        (.float_value, .floatValue, .double_value, .doubleValue, .boolean_value, .booleanValue, .string_value, .stringValue | values),
        (select(has("value") and .value == null) | null),
        error("the metric \(.name) is not a number, a string or a boolean")
      )
    end;

def is_reading: .name | . != "bdSeq" and (startswith("Node Control/") or startswith("Device Control/") | not);

station as $station | .timestamp as $sent
| if .uuid == "SPBV1.0_COMPRESSED" then error("the payload is compressed; turn that off at the edge node") end
| [ .metrics[]?
    | if (.name // "") == "" then error("a metric has only an alias; make the edge node send names") end
    | select(is_reading)
    | {time: (.timestamp // $sent // error("the metric \(.name) has no timestamp") | tonumber), field: {(.name): value}}
  ]
| group_by(.time)[]
| record({station: $station}, {time: (.[0].time | instant(3) + "Z")}, .[].field)
