# Kafka Connect's JSON envelope. The field flags choose the station and the time in its payload.
if is_envelope | not then error("the message is not an envelope of schema and payload; it may need no preset") end
| .schema as $schema | .payload | readable($schema)
