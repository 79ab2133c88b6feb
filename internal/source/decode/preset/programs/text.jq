{station: $key, time: $timestamp, value: .}
