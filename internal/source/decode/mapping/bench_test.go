package mapping

import (
	"testing"

	"github.com/epochseal/epochseal/internal/test/testenv"
)

const flat = `{"device_id":"fridge-000123","ts":"2026-03-01T00:05:00Z","temp_c":4.25,"humidity":41.5,"pressure":1013.2,"battery":3.05,"rssi":-80,"status":"normal"}`

func BenchmarkRun(b *testing.B) {
	for _, c := range [][2]string{
		{"rename", `.temperature = .temp_c | del(.temp_c)`},
		{"rename-if", `if has("temp_c") then .temperature = .temp_c | del(.temp_c) end`},
		{"pick", `{station: .device_id, time: .ts, temperature: .temp_c, humidity}`},
		{"rename-in-gojq", `. as $_ | .temperature = .temp_c | del(.temp_c)`},
		{"compute", `.temperature = .temp_c * 9 / 5 + 32`},
	} {
		b.Run(c[0], func(b *testing.B) {
			p, in := testenv.Must(Compile(c[1])), Input{Value: []byte(flat)}
			b.ReportAllocs()
			for b.Loop() {
				if _, err := p.Run(in, func([]byte) {}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
