# Telegraf's metrics. All tags together name the station, so that no two series are averaged.
def station:
  if length == 0 then error("the metric has no tags, so its station is unknown")
  elif length == 1 then .[]
  else to_entries | map("\(.key)=\(.value)") | join(",")
  end;

# The field "value" of the measurement "cpu" is called cpu, and its field "idle" cpu_idle.
def fields:
  (.name // .measurement // error("the metric has no name")) as $name
  | .fields | to_entries[] | {(if .key == "value" then $name else "\($name)_\(.key)" end): .value};

(.metrics // [.])
| if any(.fields | type != "object") then error("the message is not a metric of Telegraf") end
| group_by(.timestamp, .tags)[]
| record(
    {station: (.[0].tags | station)},
    {time: (.[0].timestamp // error("the metric has no timestamp"))},
    (.[0].tags | members("tag_")),
    (.[] | fields)
  )
