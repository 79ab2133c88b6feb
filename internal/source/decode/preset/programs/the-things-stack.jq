# Uplinks of The Things Stack. The time is the server's, since gateways may have no clock.
if .uplink_message == null then error("the message is not an uplink of The Things Stack")
elif .simulated then error("the uplink is simulated")
elif .uplink_message.decoded_payload | type != "object" then
  error("the uplink has no decoded_payload; give the device a payload formatter")
end
| record(
    {station: (.end_device_ids.device_id // error("the uplink has no end_device_ids.device_id"))},
    {time: (.received_at // error("the uplink has no received_at"))},
    {application_id: .end_device_ids.application_ids.application_id | values},
    (.uplink_message.decoded_payload | members(""))
  )
