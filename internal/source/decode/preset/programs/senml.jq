# A resolved SenML pack. Under the base name "fridge:", the record "temp" is a field of the station
# fridge. A name that is all of one piece is the station, and its unit names the field.
def reading:
  .base as $base | (.n | ltrimstr($base)) as $own
  | if .n | startswith("/") then error("the name \(.n) is a path that names no device; it needs a program of your own")
    elif .t == null then error("the time of \(.n) is relative, and the message has no timestamp")
    elif $base != "" and $own != "" then . + {station: $base, field: $own}
    else . + {station: .n, field: (.u // "value")}
    end
  | .station |= if .[-1:] | IN(":", "/", ".") then .[:-1] end;

def fields:
  .field as $field
  | {($field): (.v, .vs, .vb, .vd) | values},
    {"\($field)_sum": .s | values},
    {"\($field)_unit": .u | values | select(. != $field)};

map(reading) | group_by(.t, .station)[]
| record({station: .[0].station}, {time: .[0].t}, (.[] | fields))
