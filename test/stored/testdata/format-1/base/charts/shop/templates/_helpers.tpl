{{- define "shop.password" }}{{ printf "%s%s" (randAlpha 8) (randNumeric 4) | shuffle }}{{ end }}
