package files

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestDamageIsFoundInOtherLanguages(t *testing.T) {
	causes := map[string][]string{
		"into a date": {
			"04-mars", "4-févr.", "12-dic", "04/fev", "04-set", "04.мар", "мар.26", "févr.-26", "4 mrt 2026",
			"3月4日", "2026年3月", "03월 04일",
		},
		"a spreadsheet's error": {"#Н/Д", "#ЗНАЧ!", "#N/B", "#DĚLENÍ_NULOU!", "#GETTING_DATA"},
		"no result yet":         {"Loading...", "Cargando…", "Wird geladen..."},
	}
	for cause, cells := range causes {
		for _, cell := range cells {
			_, err := readAll(movements(t, nil), "sku;qty\n"+cell+";1\n")
			require.ErrorContains(t, err, cause, cell)
		}
	}
	for _, sku := range []string{"#7001", "#S/M", "4-PACK", "4-pack", "4-set", "gen-10", "4-marsh", "3月号", "Loading"} {
		requireRows(t, movements(t, nil), tableCase{"sku;qty\n" + sku + ";1\n", []string{sku + " 1"}})
	}
}
