# Debezium's change events. The field flags choose the station and the time in the row.
(if is_envelope then first(.schema.fields[]? | select(.field == "after")) // null else null end) as $schema
| if is_envelope then .payload end
| if type != "object" or (has("op") | not) then error("the message is not a change event of Debezium")
  elif .op | IN("c", "r", "u") | not then error("the event's op is \(.op), and only c, r and u bring a row")
  elif .after | type != "object" then error("the event's row is not an object")
  else .after | readable($schema)
  end
