# Uplink events of ChirpStack 4. The station is the EUI, since a device's name can change.
if .deviceInfo.devEui == null then error("the message is not an event of ChirpStack 4")
elif .object | type != "object" then error("the event has no object: it is no uplink, or the device profile has no codec")
end
| record(
    {station: .deviceInfo.devEui},
    {time: (.time // error("the event has no time"))},
    {device_name: .deviceInfo.deviceName | values},
    (.object | members(""))
  )
