# CloudEvents 1.0. An event may lack a subject or a time. Its record then lacks a station or a time,
# and is rejected unless the data or a further program has one.
if $headers.ce_specversion then
  {specversion: $headers.ce_specversion, source: $headers.ce_source, subject: $headers.ce_subject, time: $headers.ce_time, data: .}
elif type == "array" then .[]
end
| if .specversion != "1.0" then error("the message is not an event of CloudEvents 1.0")
  elif .data | type | IN("object", "number", "boolean") | not then
    error("the event's data is not a JSON object, number or boolean; it needs a program of your own")
  end
| record(
    {station: .subject | values},
    {time: .time | values},
    {event_source: .source},
    (.data | if type == "object" then members("") else {value: .} end)
  )
