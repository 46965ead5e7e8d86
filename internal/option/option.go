// Package option fills in the defaults of options structs.
package option

import "log/slog"

// Default sets a field that is not positive to value.
func Default[T ~int | ~int64](field *T, value T) {
	if *field <= 0 {
		*field = value
	}
}

// Logger returns l or, if that is nil, the default logger of the moment: a
// program may call slog.SetDefault after it has built our types.
func Logger(l *slog.Logger) *slog.Logger {
	if l == nil {
		return slog.Default()
	}
	return l
}
