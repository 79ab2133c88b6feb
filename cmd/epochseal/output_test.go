package main

import "testing"

func TestAProgressLabelKeepsItsVerbAndTheEndOfItsPath(t *testing.T) {
	t.Parallel()
	for label, want := range map[string]string{
		"Sealing readings.csv": "Sealing readings.csv",
		"Sealing /données/météo/2024/juin/relevés-du-jardin.csv": "Sealing /d…/relevés-du-jardin.csv",
	} {
		if got := shortLabel(label); got != want {
			t.Errorf("%q becomes %q, not %q", label, got, want)
		}
	}
}
